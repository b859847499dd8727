"""An error as one line, for a table."""

import textwrap
import traceback


def logged_cause(error: BaseException) -> str:
    """The whole traceback goes to the job's log."""
    traceback.print_exception(error)
    return textwrap.shorten(f"{type(error).__name__}: {error}", 400, placeholder=" …")
