"""The `infoflow` command."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence

from ..errors import InfoFlowError
from .arguments import build_parser

__all__ = ["main"]

_INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command. The exit status is 0, 1 for a refusal, or 2 for bad usage."""
    words = list(sys.argv[1:] if argv is None else argv)
    arguments = build_parser().parse_args(words or ["--help"])
    arguments.words = words
    if not sys.stderr.isatty():
        os.environ.setdefault("TQDM_DISABLE", "1")
    try:
        from .commands import run

        run(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return _fail("interrupted", _INTERRUPTED)
    except BrokenPipeError:
        # Whoever read the output has gone; keep Python from reporting it at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except InfoFlowError as error:
        return _fail(str(error))
    except MemoryError:
        return _fail("out of memory; use fewer rows, variables or states")
    except Exception as error:
        if os.environ.get("INFOFLOW_DEBUG"):
            raise
        return _fail(f"unexpected {type(error).__name__}: {error} (INFOFLOW_DEBUG=1 shows where)")
    return 0


def _fail(cause: str, status: int = 1) -> int:
    from .printing import printable

    print("infoflow:", printable(" ".join(cause.splitlines())), file=sys.stderr)
    return status
