"""The entry point. It imports nothing heavy, so that --help is instant."""

import io
import signal
import sys
from collections.abc import Sequence

from outlierbench.cli.options import parse_arguments
from outlierbench.errors import OutlierbenchError
from outlierbench.system.garbage_collection import freeze_imports


def main(argv: Sequence[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else list(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Redirected output on Windows has a code page such as cp1252, which lacks most characters.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        if argv[:1] == ["reproduce"]:
            from outlierbench.cli.reproduce import reproduce

            reproduce(argv[1:])
        # As an exception, so that engines stop and unfinished outputs are removed.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with freeze_imports():
            arguments, detector = parse_arguments(argv)
            from outlierbench.cli.detect import detect

        detect(arguments, detector)
    except (OutlierbenchError, OSError, MemoryError) as error:
        cause = f"out of memory: {error}" if isinstance(error, MemoryError) else str(error)
        print("outlierbench:", " ".join(cause.splitlines()), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("outlierbench: interrupted", file=sys.stderr)
        return 130
    return 0
