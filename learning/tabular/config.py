"""Every key of the tabular learners."""

from pathlib import Path
from typing import Any, Literal

from ...core.schema import Table, setting
from ..environments import EnvConfig

Algorithm = Literal[
    "value-iteration",
    "td-model",
    "q-learning",
    "backward-replay",
    "dyna-q",
    "prioritised-sweeping",
    "sarsa",
    "n-step",
    "forward-lambda",
]


class LearnerConfig(Table):
    algorithm: Algorithm = setting("q-learning", "", "docs/reference-tasks.md explains each")
    discount: float = setting(0.99, "", "weight of the next state's value", 0, 1)
    rate: float = setting(
        1.0, "", "share of the error that an update removes; 1 is hard replacement", 1e-9, 1
    )
    rate_halving: float = setting(
        0.0, "visits", "the rate is divided by 1 + visits / this; 0 keeps it constant", 0, 1e12
    )
    initial_value: float = setting(0.0, "", "of every action; a high one makes it explore", -1e9, 1e9)
    trace_decay: float = setting(0.0, "", "lambda, for sarsa and forward-lambda", 0, 1)
    traces: Literal["accumulating", "replacing"] = setting(
        "replacing", "", "for sarsa: accumulating or replacing"
    )
    offline: bool = setting(False, "", "for sarsa: apply an episode's changes only at its end")
    n: int = setting(4, "steps", "of reward before n-step uses a value", 1, 10_000)
    planning: int = setting(30, "updates", "from the learned model after each real step", 0, 100_000)
    model_memory: int = setting(
        10_000, "visits", "that the learned model averages over; few make it adapt fast", 1, 10**12
    )
    curiosity: float = setting(
        0.0, "", "for dyna-q: bonus times the root of the steps since an action was tried", 0, 1e6
    )


class ExplorationConfig(Table):
    rule: Literal["epsilon", "power"] = setting(
        "epsilon", "", "epsilon: sometimes random; power: P(a) goes as k^Q(a)"
    )
    epsilon_start: float = setting(1.0, "", "share of random actions at first", 0, 1)
    epsilon_end: float = setting(0.1, "", "and after the schedule", 0, 1)
    k_start: float = setting(1.0, "", "k at first; 1 is random", 1, 1e300)
    k_end: float = setting(2.0, "", "and after the schedule", 1, 1e300)
    schedule: float = setting(
        0.5, "", "share of the steps over which exploring turns into exploiting", 1e-9, 1
    )


class TabularConfig(EnvConfig):
    learner: LearnerConfig = LearnerConfig()
    exploration: ExplorationConfig = ExplorationConfig()

    def stored_table(self, folder: Path) -> dict[str, Any]:
        """A map is stored as its rows."""
        from ...tasks.reference.maps import read_map

        table = super().stored_table(folder)
        if self.env.startswith("bisam/") and isinstance(name := self.task.get("map"), str):
            table["task"]["map"] = read_map(name)
        return table
