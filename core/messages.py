"""What the package has to say while it works. It goes through `logging`, and the command prints it on stderr."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

log = logging.getLogger("bisam")
STATUS = logging.INFO - 5  # the level of a line that the next one replaces


def status(text: str) -> None:
    """Says what is being done now. The command shows it beside a spinner."""
    log.log(STATUS, text)


@contextmanager
def silenced() -> Iterator[None]:
    """Drop all that is printed, by C code too, which would otherwise end up in `--json` output."""
    sys.stdout.flush()
    sys.stderr.flush()
    saved = {stream: os.dup(stream) for stream in (1, 2)}
    nowhere = os.open(os.devnull, os.O_WRONLY)
    try:
        for stream in saved:
            os.dup2(nowhere, stream)
        yield
    finally:
        sys.stdout.flush()
        sys.stderr.flush()
        os.close(nowhere)
        for stream, copy in saved.items():
            os.dup2(copy, stream)
            os.close(copy)
