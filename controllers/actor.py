"""The learned shift: radial basis functions over (SSMx, SSMy), and linear terms in all four inputs."""

from functools import lru_cache

import numpy as np

from ..core.arrays import Array
from ..robots.symbolic import Expr, ca, clip

OBSERVATION = ("ssm_x", "ssm_y", "shift_x", "shift_y")
OBSERVATION_LIMIT = 2.0


def feature_names(grid_size: int) -> list[str]:
    return [f"basis_{x}_{y}" for x in range(grid_size) for y in range(grid_size)] + list(OBSERVATION)


def grid_size_of(weights: Array) -> int:
    return round((weights.shape[-1] - len(OBSERVATION)) ** 0.5)


def features(observation: Expr, grid_size: int) -> Expr:
    """The basis functions sum to one, so a learning rate means the same on any grid."""
    centres = np.linspace(-1, 1, grid_size)
    bells = []
    for axis in (0, 1):
        bell = ca.exp(-(((clip(observation[axis], -1, 1) - centres) / (centres[1] - centres[0])) ** 2))
        bells.append(bell / ca.sum1(bell))
    return ca.vertcat(ca.kron(*bells), observation)


def mean_action(weights: Expr, observation: Expr, grid_size: int) -> Expr:
    """The change of shift, in units of `posture.max_increment_m`. `weights` has a column for each axis."""
    return ca.tanh(weights.T @ features(observation, grid_size))


@lru_cache
def _feature_function(grid_size: int) -> Expr:
    observation = ca.SX.sym("observation", len(OBSERVATION))
    return ca.Function("features", [observation], [features(observation, grid_size)])


def feature_values(observation: Array, grid_size: int) -> Array:
    return _feature_function(grid_size)(observation).full().ravel()
