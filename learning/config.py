"""What the configs of all runs have in common."""

from pathlib import Path
from typing import Any, ClassVar, Literal, Self

from ..core.schema import Table, setting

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
    "plot",
    "plot recordings",
]
TRAINING_USES: tuple[Use, ...] = ("train", "train on robot", "ablate")
SIMULATING_USES: tuple[Use, ...] = ("sim", "sim in window")


class RunConfig(Table):
    """The keys of every run. Each algorithm adds its task and its learner."""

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
        return self if self.model_dump().get("workers") else self.replaced(workers=1)

    def stored_table(self, folder: Path) -> dict[str, Any]:
        """Copies the user's files that it names into `folder`, so that the folder can move and outlives them."""
        return self.model_dump()
