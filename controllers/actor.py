"""The actor that shifts the body: linear in radial basis functions of the static stability margin (SSM) and the shift."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import numpy as np

from ..core.arrays import Array
from ..robots.symbolic import Expr, ca, clip
from .config import GaitName

Source = Literal["none", "model", "learned"]
ACTORS: dict[GaitName, str] = {"crawl": "actor", "trot": "trot_actor"}  # the name of each gait's weights
OBSERVATION = ("ssm_x", "ssm_y", "shift_x", "shift_y")
OBSERVATION_LIMIT = 2.0
_SHIFT_GRID_SIZE = 4
_WIDTH = 0.7  # of a basis function, in grid spacings


@dataclass(frozen=True)
class Shifter:
    """Where the shift comes from, and for which gaits it has been learned."""

    source: Source
    learned_gaits: tuple[GaitName, ...] = ()
    grid_size: int = 0

    def source_in(self, gait: GaitName) -> Source:
        """A gait for which nothing has been learned goes by the model."""
        return "model" if self.source == "learned" and gait not in self.learned_gaits else self.source


def feature_names(grid_size: int) -> list[str]:
    """The names of the actor's inputs, in the order of its weights."""
    grids = {"ssm": grid_size, "shift": _SHIFT_GRID_SIZE}
    return [
        f"{name}_{x}_{y}" for name, size in grids.items() for x in range(size) for y in range(size)
    ] + list(OBSERVATION[:2])


def grid_size_for(feature_count: int) -> int:
    """How many basis functions lie along each margin, given the number of all features."""
    return round(max(feature_count - len(feature_names(0)), 0) ** 0.5)


def grid_size_of(weights: Array) -> int:
    """`grid_size_for` an actor's weights."""
    return grid_size_for(weights.shape[-1])


def _basis(point: Expr, size: int) -> Expr:
    """The functions sum to one, so a learning rate means the same on any grid."""
    centres = np.linspace(-1, 1, size)
    bells = [
        ca.exp(-(((clip(point[axis], -1, 1) - centres) / (_WIDTH * (centres[1] - centres[0]))) ** 2))
        for axis in (0, 1)
    ]
    return ca.kron(*(bell / ca.sum1(bell) for bell in bells))


def features(observation: Expr, grid_size: int) -> Expr:
    """The actor's inputs. Near their goals the four legs' margins look alike, so the shift has a grid of its own."""
    return ca.vertcat(
        _basis(observation[:2], grid_size), _basis(observation[2:], _SHIFT_GRID_SIZE), 2 * observation[:2]
    )


def act_on(weights: Expr, feature_vector: Expr) -> Expr:
    """The change of shift, in units of its largest increment. `weights` has a row for each axis. Symbols or arrays."""
    return (np if isinstance(weights, np.ndarray) else ca).tanh(weights @ feature_vector)


def mean_action(weights: Expr, observation: Expr, grid_size: int) -> Expr:
    """`act_on` for the controller, whose `weights` have a column for each axis."""
    return act_on(weights.T, features(observation, grid_size))


def idle_actor() -> Array:
    """Weights that add nothing, so that an outside agent's action is the whole decision."""
    return np.zeros((2, len(feature_names(2))))


@lru_cache
def _feature_function(grid_size: int) -> Expr:
    observation = ca.SX.sym("observation", len(OBSERVATION))
    return ca.Function("features", [observation], [features(observation, grid_size)])


def feature_values(observation: Array, grid_size: int) -> Array:
    """Of one observation; or, of several in rows, with a column for each."""
    return _feature_function(grid_size)(observation.T).full().reshape(-1, *observation.shape[:-1])
