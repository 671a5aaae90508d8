"""The settings of PPO."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Protocol, Self

from pydantic import Field, model_validator

from ....core.network import Activation
from ....core.schema import Table, part, setting
from ...envs.config import Env, EnvConfig

_Sizes = Annotated[list[Annotated[int, Field(ge=1, le=4096)]], Field(max_length=10)]
_MAX_BATCH = 2**20


class PpoNetworkConfig(Table):
    hidden: _Sizes = setting([64, 64], "", "units in each hidden layer of the actor")
    critic_hidden: _Sizes = setting([128, 128], "", "and of the critic")
    activation: Activation = setting("elu", "", "elu, relu, tanh or silu")


class PpoLearnerConfig(Table):
    envs: int = setting(16, "", "copies of the environment, shared out among the workers", 1, 4096)
    horizon: int = setting(256, "steps", "that each copy takes between two updates", 2, 65536)
    epochs: int = setting(5, "", "passes over those steps", 1, 100)
    minibatch: int = setting(512, "steps", "in one gradient step", 2, _MAX_BATCH)
    rate: float = setting(1e-3, "", "Adam's learning rate at first; it falls linearly to a tenth", 0, 1)
    discount: float = setting(0.98, "", "weight of the next state's value", 0, 0.9999)
    trace_decay: float = setting(0.92, "", "lambda of the advantage estimate", 0, 1)
    clip: float = setting(0.2, "", "how far a step's probability ratio may leave 1", 0.001, 1)
    noise: float = setting(
        0.5, "", "the actions' deviation at first, where they span -1 to 1; it is then learned", 0.001, 2
    )
    final_noise: float = setting(
        0.5, "", "the most that it may be at the end; the cap falls geometrically", 0.001, 2
    )
    entropy: float = setting(0.0, "", "weight of the bonus for a larger deviation", 0, 1)

    @model_validator(mode="after")
    def _batch_fits_memory(self) -> Self:
        if self.envs * self.horizon > _MAX_BATCH:
            raise ValueError(f"learner.envs times learner.horizon must be at most {_MAX_BATCH}")
        return self


class PpoSettings(Table):
    """What the trainer needs, whatever the task."""

    workers: int = setting(
        0, "", "processes that collect, or 0 for one a core; the result does not depend on it", 0, 1024
    )
    patience_s: float = setting(600.0, "s", "a worker that is silent for this long counts as dead", 1, 1e6)
    device: str = setting("cpu", "", "torch's name for where updates run, such as cuda")
    network: PpoNetworkConfig = PpoNetworkConfig()
    learner: PpoLearnerConfig = PpoLearnerConfig()


class PpoRun(Protocol):
    """The config of any run that PPO trains."""

    seed: int
    steps: int
    has_curriculum: ClassVar[bool]

    @property
    def env(self) -> str: ...

    @property
    def ppo(self) -> PpoSettings: ...

    def open_training_env(self) -> Env: ...

    def about_policy(self) -> dict[str, Any]:
        """What a stored policy says of itself, beside its spaces."""
        ...


class PpoConfig(EnvConfig):
    steps: int = setting(300_000, "steps", "of all copies together, rounded up to whole updates", 0, 10**12)
    ppo: PpoSettings = part()
    has_curriculum: ClassVar[bool] = False
    training_keys: ClassVar[tuple[str, ...]] = tuple(PpoSettings.model_fields)

    @classmethod
    def with_defaults(cls, data: Mapping[str, Any]) -> Mapping[str, Any]:
        """`gait-ppo` with another `env` comes here."""
        return {**data, "kind": "ppo"}

    def open_training_env(self) -> Env:
        return self.open_env()

    def about_policy(self) -> dict[str, Any]:
        return {}
