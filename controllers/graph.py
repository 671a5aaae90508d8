"""What the layers write their equations into: named parameters, memory and signals."""

from collections.abc import Sequence
from typing import Any, TypeVar

from ..core.schema import Table
from ..robots.layout import Field, Layout
from ..robots.model import RobotModel
from ..robots.robot_file import LEGS
from ..robots.symbolic import Expr, ca, where
from .config import ControllerConfig, GaitConfig

_T = TypeVar("_T", bound=Table)
_MAX_COUNT = 2**23  # whole numbers up to here are exact in a 32-bit float


class Graph:
    """One tick of the controller. `config` has the shape of a `ControllerConfig`, with symbols for numbers."""

    def __init__(self, model: RobotModel, rate_hz: int) -> None:
        self.model = model
        self.period_s = 1 / rate_hz
        self._parameters: dict[Field, Expr] = {}
        self._values: dict[str, tuple[Field, Expr]] = {}
        self._signals: list[Field] = []
        self._memory: dict[str, Expr] = {}
        sections: dict[str, Any] = {
            name: self._symbols(name, table) for name, table in ControllerConfig() if name != "control"
        }
        self.config = ControllerConfig.model_construct(**sections)
        self.trotting = self.last("trotting")
        shared = {
            name: self.by_gait(value, getattr(self.config.trot, name)) for name, value in self.config.gait
        }
        self.gait = GaitConfig.model_construct(**shared)  # the one that it walks with now

    def by_gait(self, crawl: Expr, trot: Expr) -> Expr:
        return where(self.trotting, trot, crawl)

    def _symbols(self, section: str, table: _T) -> _T:
        symbols: dict[str, Any] = {
            name: self.parameter(
                f"{section}.{name}", *table.unit_and_meaning(name), *[LEGS] * isinstance(value, tuple)
            )
            for name, value in table
        }
        return table.model_construct(**symbols)

    def parameter(self, name: str, unit: str, meaning: str, *axes: Sequence[str]) -> Expr:
        field = Field(name, unit, meaning, tuple(map(tuple, axes)))
        symbol = self._parameters.setdefault(field, ca.SX.sym(name, len(field.columns)))
        return field.shaped(symbol)

    def last(self, name: str, rows: int = 1, columns: int = 1) -> Expr:
        """The value that `name` had a tick ago, zero at the start. Asking for it makes it part of the state."""
        return self._memory.setdefault(name, ca.SX.sym(name, rows, columns))

    def keep(self, name: str, value: Expr, unit: str, meaning: str, *axes: Sequence[str]) -> Expr:
        """Name a value so that the next tick can read it."""
        if name in self._values:
            raise ValueError(f"two layers name a value {name!r}")
        self._values[name] = Field(name, unit, meaning, axes), value
        return value

    def show(self, name: str, value: Expr, unit: str, meaning: str, *axes: Sequence[str]) -> Expr:
        """Like `keep`, and the value is also a signal that learners and recordings see."""
        self.keep(name, value, unit, meaning, *axes)
        self._signals.append(self._values[name][0])
        return value

    def ticks(self, seconds: Expr) -> Expr:
        """Timers count whole ticks, so that `float` and `double` switch on the same one."""
        return ca.floor(seconds / self.period_s + 0.5001)

    def count(self, name: str, condition: Expr, meaning: str) -> Expr:
        """For how many ticks in a row `condition` has held, this one included."""
        return self.keep(
            name, where(condition, ca.fmin(self.last(name) + 1, _MAX_COUNT), 0), "ticks", meaning
        )

    def parameters(self) -> tuple[Layout, Expr]:
        return Layout(self._parameters), ca.vertcat(*self._parameters.values())

    def state(self) -> tuple[Layout, Expr, Expr]:
        """The state's layout, its symbols, and its value after the tick."""
        if unkept := sorted(self._memory.keys() - self._values.keys()):
            raise ValueError(f"{', '.join(unkept)}: read with `last`, but never named with `keep` or `show`")
        layout = Layout(self._values[name][0] for name in self._memory)
        return layout, layout.join(self._memory), self._joined(layout)

    def signals(self) -> tuple[Layout, Expr]:
        layout = Layout(self._signals)
        return layout, self._joined(layout)

    def _joined(self, layout: Layout) -> Expr:
        return layout.join({field.name: self._values[field.name][1] for field in layout})
