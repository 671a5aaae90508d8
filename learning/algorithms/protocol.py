"""What a kind of learning problem must provide for `train`, `eval` and `load_policy` to work with it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any, ClassVar, Generic, Literal, Protocol, Self, TypeVar, runtime_checkable

from ...core.arrays import Array
from ...core.errors import BisamError, InputError
from ...core.schema import Table, setting

# A config's `kind`, and the module that holds its `KIND`. They load on demand because some need torch.
KINDS = {
    "crawl": ".com_shift.algorithm",
    "her": ".off_policy.algorithm",
    "deep": ".off_policy.algorithm",
    "gait-ppo": ".ppo.residual",
    "ppo": ".ppo.algorithm",
    "tabular": ".tabular.algorithm",
    "backgammon": ".td_gammon.algorithm",
    "elevator": ".elevator.algorithm",
}
# A trainer's row may give, under this key, the seconds that it spent on evaluation.
UNTIMED_S = "untimed_s"
# A row that is true under this key ends the training early.
SOLVED = "solved"
# What a command does with a config.
Use = Literal[
    "train",
    "train on robot",
    "ablate",
    "eval",
    "suite",
    "sim",
    "sim in window",
    "replay",
    "serve",
    "export",
    "drive",
    "inspect robot",
    "plot",
    "plot recordings",
]
TRAINING_USES: tuple[Use, ...] = ("train", "train on robot", "ablate")
SIMULATING_USES: tuple[Use, ...] = ("sim", "sim in window")


class RunConfig(Table):
    front: ClassVar[str]  # the package under cli/ that shows and exports it
    training_keys: ClassVar[tuple[str, ...]] = ("learner",)  # beside `steps`, what nothing else reads
    kind: str = setting(..., "", "which learner and task the other keys belong to")
    seed: int = setting(0, "", "fixes every random draw", 0, 2**63 - 1)
    steps: int = setting(..., "", "length of training", 0, 10**12)

    @classmethod
    def carried_to(cls, table: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
        """What remains of a policy's config under the keys that the user has `given`."""
        return table

    def idle_in(self, use: Use, has_policy: bool) -> dict[str, str]:
        """Each key or table that this use ignores, and why. In training, the policy is the one to start from."""
        if use in TRAINING_USES:
            return {}
        idle = dict.fromkeys(("steps", *self.training_keys), "only training reads it")
        return idle | ({"kind": "a policy keeps its kind"} if has_policy else {})

    def for_one_core(self) -> Self:
        """As one of many jobs that run side by side. Its result must stay the same."""
        return self

    def stored_table(self, folder: Path) -> dict[str, Any]:
        """Copies the user's files that it names into `folder`, so that the folder can move and outlives them."""
        return self.model_dump()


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
    task: str  # only scores of one task can be ranked against each other
    measure: str
    value: float  # NaN if the policy earned none
    lower_is_better: bool = False


class Trainer(Protocol):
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


@dataclass(frozen=True)
class Kind(Generic[_C]):
    config: type[_C]
    # Given a policy to start from, or None. Refuses what cannot be trained, as `require_fit` does.
    trainer: Callable[[_C, Snapshot | None], Trainer]
    greedy: Callable[[Snapshot], Callable[[Any], Any]]
    # Given the episodes, or None for its default. Returns measures by contestant.
    evaluate: Callable[[_C, Snapshot, int | None], dict[str, Any]]
    # Draws report.png from the metrics, and returns headline figures.
    report: Callable[[_C, Snapshot, Mapping[str, Array], Path], dict[str, Any]]
    # The one figure that ranks runs. It must not depend on the reward.
    score: Callable[[_C, Snapshot], Score]
    # The keys that belong to a policy and not its task, and so stay with it under another config.
    policy_keys: tuple[str, ...] = ()
    # Whether a stored policy is whole, and one that this learner could have made under the given config.
    owns: Callable[[Snapshot, Mapping[str, Any]], bool] = lambda *_: True


def kind_of(table: Mapping[str, Any]) -> Kind[Any]:
    """A config that names no kind is a crawl."""
    name = table.get("kind", "crawl")
    if not isinstance(name, str) or name not in KINDS:
        raise InputError(f"kind = {name!r}: must be one of {', '.join(KINDS)}")
    if name == "gait-ppo" and table.get("env", "bisam/Walk-v0") != "bisam/Walk-v0":
        name = "ppo"
    return import_module(KINDS[name], __package__).KIND
