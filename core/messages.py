"""What the package has to say while it works. It goes through `logging`, and the command prints it on stderr."""

import logging

log = logging.getLogger("bisam")
STATUS = logging.INFO - 5  # the level of a line that the next one replaces


def status(text: str) -> None:
    log.log(STATUS, text)
