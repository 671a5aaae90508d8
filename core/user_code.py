"""Functions from a user's own Python file, whose errors name that file and line."""

import runpy
import traceback
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

from .errors import InputError


def own_functions(table: str, file: str, names: Collection[str]) -> dict[str, Any]:
    """Those that `<table>.custom` names in `<table>.file`. This runs the file."""
    if bool(file) != bool(names):
        raise InputError(
            f"{table}.file and {table}.custom go together: a file, and which of its functions to use"
        )
    if not file:
        return {}
    if not Path(file).is_file():
        raise InputError(f"{table}.file = {file}: there is no such file")
    defined = blaming(file, runpy.run_path)(file)
    for name in names:
        if not callable(defined.get(name)):
            raise InputError(f"{table}.custom: {file} defines no function {name}")
    return {name: defined[name] for name in names}


def blaming(file: str, function: Callable[..., Any]) -> Callable[..., Any]:
    """The same function, which raises an `InputError` in place of any other."""

    def call(*arguments: Any) -> Any:
        try:
            return function(*arguments)
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            lines = [f", line {frame.lineno}" for frame in frames if frame.filename == file]
            raise InputError(f"{file}{''.join(lines[-1:])}: {type(error).__name__}: {error}") from error

    return call
