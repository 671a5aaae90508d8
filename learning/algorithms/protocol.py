"""What an algorithm must provide, so that it can be trained, evaluated, swept and loaded like the others."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol, TypeVar, runtime_checkable

from ...core.arrays import Array
from ...core.errors import BisamError
from ..config import RunConfig

Act = Callable[[Any], Any]  # from an observation to an action
# A trainer's row may give, under this key, the seconds that it spent on evaluation.
UNTIMED_S = "untimed_s"
# A row that is true under this key ends the training early.
SOLVED = "solved"


@dataclass(frozen=True)
class Snapshot:
    """Arrays and JSON values: a policy, or all that a trainer needs to continue. It shares no memory with the trainer."""

    arrays: dict[str, Array] = field(default_factory=dict)
    about: dict[str, Any] = field(default_factory=dict)


class LearnerDivergedError(BisamError):
    def __init__(self, steps: int) -> None:
        super().__init__(
            f"the learner diverged after {steps} steps: its weights are no longer finite. "
            "Lower its rates; a run keeps its last checkpoint"
        )


@dataclass(frozen=True)
class Score:
    """The one figure that ranks runs."""

    task: str  # only scores of one task can be ranked against each other
    measure: str
    value: float  # NaN if the policy earned none
    lower_is_better: bool = False


class Trainer(Protocol):
    """A learner at work on its task. The shared training loop calls it."""

    steps: int

    @property
    def columns(self) -> list[str]:
        """Of the metrics, after `steps`. The first is the one that the progress bar shows."""
        ...

    def advance(self, until_steps: int, interrupted: Callable[[], bool]) -> Mapping[str, float]:
        """Learn for a short while, and return a row of metrics."""
        ...

    def policy(self) -> Snapshot:
        """Under an `EnvConfig`, its `about` must include `spaces_to_json`."""
        ...

    def checkpoint(self) -> Snapshot: ...

    def restore(self, checkpoint: Snapshot, steps: int) -> None: ...

    def close(self) -> None: ...


def end_of_row(steps: int, steps_a_row: int, until_steps: int) -> int:
    """Rows end on whole multiples, so that a resumed run has them where an unbroken one does."""
    return min(until_steps, (steps // steps_a_row + 1) * steps_a_row)


@runtime_checkable
class Watchable(Protocol):
    """A trainer that can show its environment as it learns."""

    on_step: Callable[[], None] | None

    def render_from_now_on(self) -> Any: ...


_C = TypeVar("_C", bound=RunConfig)
_P = TypeVar("_P", bound=Act)


class Algorithm(Protocol[_C, _P]):
    """A learner with its config class and its type of policy. That type decides how a policy is shown and exported."""

    config: type[_C]
    # The keys that belong to a policy and not its task, and so stay with it under another config.
    policy_keys: tuple[str, ...]

    def trainer(self, config: _C, start: Snapshot | None) -> Trainer:
        """Given a policy to start from, or None. Refuses what cannot be trained."""
        ...

    def owns(self, snapshot: Snapshot, table: Mapping[str, Any]) -> bool:
        """Whether a stored policy is whole, and one that this learner could have made under that config."""
        ...

    def load(self, snapshot: Snapshot) -> _P:
        """A stored policy, which takes its greedy action."""
        ...

    def adopt(self, config: _C, act: Act | None) -> _P:
        """Any function as a policy for this task. Without one, the baseline that `sim` shows."""
        ...

    def evaluate(self, config: _C, policy: _P, episodes: int | None) -> dict[str, Any]:
        """Measures of the policy and its baselines, by contestant. None asks for the usual number of episodes."""
        ...

    def report(
        self, config: _C, snapshot: Snapshot, metrics: Mapping[str, Array], path: Path
    ) -> dict[str, Any]:
        """Draws report.png from a run's metrics, and returns its headline figures."""
        ...

    def score(self, config: _C, policy: _P) -> Score:
        """It must not depend on the reward."""
        ...
