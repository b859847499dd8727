"""Errors whose message is all that a user needs."""

import importlib
from types import ModuleType


class OutlierbenchError(Exception):
    """The base class of this package's errors."""


class InputError(OutlierbenchError, ValueError):
    """The data or a parameter cannot be used.

    Examples
    --------
    >>> from outlierbench import LOF
    >>> LOF(k=0).fit([[1], [2]])
    Traceback (most recent call last):
    outlierbench.errors.InputError: k must be a whole number from 1 up, not 0
    """


class EngineError(OutlierbenchError, RuntimeError):
    """An engine cannot run as asked, or one of its tasks failed.

    Examples
    --------
    >>> from outlierbench.engines import LocalEngine
    >>> with LocalEngine().job() as job:
    ...     job.send(0)
    ...     job.run(lambda task: 1 / task.key)
    Traceback (most recent call last):
    outlierbench.errors.EngineError: stage '<lambda>' failed for key 0: ZeroDivisionError: ...
    """


def import_extra(module: str, extra: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise EngineError(
            f"{error.name} is not installed. Install outlierbench again with its '{extra}' extra: "
            f"in a clone, pip install '.[{extra}]'; otherwise, "
            f"pip install 'outlierbench[{extra}] @ WHEEL_OR_GIT_URL'"
        ) from None
