"""Counts distance evaluations, for the task on whose behalf they are made."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

# A list, because several threads can append to one at once.
current_tally: ContextVar[list[int] | None] = ContextVar("current_tally", default=None)


def count_distances(count: int) -> None:
    """Adds to the `distances` of the running task's record. Outside a task, it does nothing."""
    if (tally := current_tally.get()) is not None:
        tally.append(int(count))


@contextmanager
def counting_into(tally: list[int]) -> Iterator[None]:
    token = current_tally.set(tally)
    try:
        yield
    finally:
        current_tally.reset(token)
