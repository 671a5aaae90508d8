"""What a stored policy answers to fixed inputs."""

import numpy as np
from gymnasium import spaces

from bisam.learning import load_policy
from bisam.learning.policies import open_policy
from bisam.learning.spaces import space_from_json


def _example(space, index):
    if isinstance(space, spaces.Dict):
        return {name: _example(part, index + len(name)) for name, part in space.items()}
    return index if isinstance(space, spaces.Discrete) else np.sin(index + np.arange(space.shape[0]))


def answer(path):
    policy, act = open_policy(path), load_policy(path)
    if policy.table["kind"] == "backgammon":
        return [act(("4HPwATDgc/ABMA", (die, 1))) for die in range(2, 7)]
    if "observations" in policy.snapshot.about:
        space = space_from_json(policy.snapshot.about["observations"])
    else:
        size = {"crawl": 4, "elevator": 47}.get(policy.table["kind"]) or len(policy.snapshot.arrays["mean"])
        space = spaces.Box(-1, 1, (size,))
    return np.ravel([act(_example(space, index)) for index in range(5)]).tolist()
