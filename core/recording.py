"""A table of numbers with a row for each tick or step, and named columns."""

import difflib
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from .arrays import Array

RECORDING_VERSION = 1


@dataclass(frozen=True)
class Recording:
    """`recording["base.x"]` is a column as an array."""

    columns: Sequence[str] = field(repr=False)
    rows: Array = field(repr=False)

    @cached_property
    def _indices(self) -> dict[str, int]:
        return {column: index for index, column in enumerate(self.columns)}

    def __contains__(self, column: object) -> bool:
        return column in self._indices

    def __getitem__(self, column: str) -> Array:
        if column not in self:
            raise self._missing(column)
        return self.rows[:, self._indices[column]]

    def field(self, name: str, *shape: int) -> Array:
        """All columns `name.*`, with each row in the given shape. They must be in the layout's order."""
        indices = [index for column, index in self._indices.items() if column.startswith(f"{name}.")]
        if not indices:
            raise self._missing(f"{name}.*")
        return self.rows[:, indices].reshape(len(self.rows), *(shape or [len(indices)]))

    def _missing(self, column: object) -> KeyError:
        similar = difflib.get_close_matches(str(column), self.columns) or self.columns[:5]
        return KeyError(f"no column {column}; `columns` lists them, such as {', '.join(similar)}")

    def where(self, keep: Array | slice) -> "Recording":
        return Recording(self.columns, self.rows[keep])

    @classmethod
    def joined(cls, parts: Sequence["Recording"]) -> "Recording":
        return cls(parts[0].columns, np.concatenate([part.rows for part in parts]))
