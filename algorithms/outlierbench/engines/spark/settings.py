"""Changes a setting of a session, which may be the user's, only for as long as it is needed."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Lock
from typing import Any

from outlierbench.engines.spark.failures import plain_errors
from outlierbench.errors import EngineError

# Jobs on several threads may overlap, so the last to end restores what the first found.
_TURN = Lock()
_users: Counter[tuple[int, str]] = Counter()
_found: dict[tuple[int, str], str | None] = {}


@contextmanager
def setting(session: Any, name: str, value: str) -> Iterator[None]:
    place = id(session), name
    with _TURN, plain_errors():
        if not _users[place]:
            _found[place] = session.conf.get(name, None)
            session.conf.set(name, value)
        _users[place] += 1
    try:
        yield
    finally:
        with _TURN, suppress(EngineError), plain_errors():  # the session may have ended
            _users[place] -= 1
            if not _users[place]:
                before = _found.pop(place)
                session.conf.unset(name) if before is None else session.conf.set(name, before)
