"""How kernels are compiled."""

import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba import njit
from numba.core.caching import FunctionCache
from numba.core.registry import cpu_target

Function = TypeVar("Function", bound=Callable[..., Any])

# Without the runtime, kernels cannot allocate, but neither do threads contend for the atomic
# reference counts of the arrays that they share. Callers pass scratch space in.
_OPTIONS: dict[str, Any] = {
    "_nrt": False,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract"},
    "no_cfunc_wrapper": True,
}

# A kernel returns to Python after about this many arithmetic steps, so that Ctrl-C takes effect.
MOST_WORK = 1 << 28

# Numba's cache watches only the file that defines a kernel, and not those of what it inlines. With
# this in their names, kernels compiled from other sources are never loaded.
_SOURCES = zlib.crc32(b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.glob("*.py")))))

# The LLVM triple, CPU name and CPU features that kernels are compiled for.
TARGET_CPU: tuple[str, str, str] = cpu_target.target_context.codegen().magic_tuple()
# Numba numbers a function's cache files without a lock, so concurrent processes can overwrite each
# other's machine code. With this in the names, each CPU and Numba version has its own files.
_TARGET_HASH = zlib.crc32(repr((TARGET_CPU, numba.__version__)).encode())


class _OptionalCache(FunctionCache):
    """Numba's cache on disk, except that a damaged file or a full disk only costs a compilation."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            compiled = super().load_overload(signature, context)
        except Exception:  # a damaged pickle can raise nearly anything
            with suppress(OSError):
                self.flush()
            return None
        # A concurrent process can have written another signature's code under the same number.
        return compiled if compiled and compiled.signature.args == signature else None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):
            super().save_overload(signature, compiled)


def kernel(function: Function) -> Function:
    """A function that Python calls. It releases the GIL, and is cached on disk if it can be."""
    function.__qualname__ += f"_{_SOURCES:08x}_{_TARGET_HASH:08x}"
    compiled: Any = njit(nogil=True, **_OPTIONS)(function)
    with suppress(RuntimeError):  # no folder is writable
        compiled._cache = _OptionalCache(function)
    return cast(Function, compiled)


def inlined(function: Function) -> Function:
    """A function that only kernels call."""
    options: dict[str, Any] = {"forceinline": True, "no_cpython_wrapper": True} | _OPTIONS
    return cast(Function, njit(**options)(function))


@inlined
def non_negative(index: Any) -> int:
    """Shows LLVM that an index is not negative, which spares each use the test for it."""
    return np.int64(np.uint32(index))  # type: ignore[return-value]


def read_only(values: Any, dtype: type = np.float64) -> Any:
    """A contiguous read-only view, so that all of a kernel's callers share one compilation."""
    view: Any = np.ascontiguousarray(values, dtype).view()
    view.flags.writeable = False
    return view
