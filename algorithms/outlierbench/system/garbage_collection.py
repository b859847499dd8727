"""Keeps the garbage collector from traversing a program's imported modules."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def freeze_imports() -> Iterator[None]:
    """Suspend garbage collection, and on exit exclude all existing objects from later collections.

    Collections during the imports of scikit-learn and Numba, and at the interpreter's exit, take
    a fifth of a short program's time. The effect is process-wide, so only entry points use this.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
