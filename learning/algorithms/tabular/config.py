"""The settings of the tabular learners."""

from collections.abc import Collection
from pathlib import Path
from typing import Any, ClassVar, Literal

from ....core.schema import Table, setting
from ...config import Use
from ...envs.config import EnvConfig

UpdateRule = Literal[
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
_PLANNERS = ("dyna-q", "prioritised-sweeping")
_AVERAGERS = ("td-model", "q-learning", "backward-replay", "sarsa", "n-step", "forward-lambda")
# The keys that only some algorithms read.
_READ_BY: dict[str, tuple[UpdateRule, ...]] = {
    "learner.rate": ("value-iteration", *_AVERAGERS),
    "learner.rate_halving": _AVERAGERS,
    "learner.trace_decay": ("sarsa", "forward-lambda"),
    "learner.traces": ("sarsa",),
    "learner.offline": ("sarsa",),
    "learner.n": ("n-step",),
    "learner.planning": _PLANNERS,
    "learner.model_memory": _PLANNERS,
    "learner.curiosity": ("dyna-q",),
    "exploration": (*_AVERAGERS, *_PLANNERS),
}


class TabularLearnerConfig(Table):
    algorithm: UpdateRule = setting("q-learning", "", "docs/reference-tasks.md explains each")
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
    learner: TabularLearnerConfig = TabularLearnerConfig()
    exploration: ExplorationConfig = ExplorationConfig()
    training_keys: ClassVar[tuple[str, ...]] = ("learner", "exploration")

    def idle_keys(self, named: Collection[str], training: bool) -> dict[str, str]:
        idle = super().idle_keys(named, training)
        algorithm, rule = self.learner.algorithm, self.exploration.rule
        level = "k" if rule == "epsilon" else "epsilon"
        idle |= {f"exploration.{level}_{end}": f"exploration.rule is {rule}" for end in ("start", "end")}
        if not self.learner.trace_decay:
            idle["learner.traces"] = "learner.trace_decay is 0"
        return idle | {
            key: f"learner.algorithm is {algorithm}, and it is for {', '.join(readers)}"
            for key, readers in _READ_BY.items()
            if algorithm not in readers
        }

    def idle_in(self, use: Use, has_policy: bool) -> dict[str, str]:
        if use == "train" and has_policy:
            return {"learner.initial_value": "the values start as those of --init"}
        idle = super().idle_in(use, has_policy)
        if use == "eval":  # its exact values are discounted
            cause = idle.pop("learner")
            idle |= {
                f"learner.{name}": cause for name in TabularLearnerConfig.model_fields if name != "discount"
            }
        return idle

    def stored_table(self, folder: Path) -> dict[str, Any]:
        """A map is stored as its rows."""
        from ....tasks.reference.grid import read_map

        table = super().stored_table(folder)
        if self.env.startswith("bisam/") and isinstance(name := self.task.get("map"), str):
            table["task"]["map"] = read_map(name)
        return table
