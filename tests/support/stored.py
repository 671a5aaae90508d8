"""What a stored policy answers to fixed inputs, and what a stored controller does with recorded readings."""

import numpy as np
from gymnasium import spaces

from bisam.controllers.config import Command
from bisam.controllers.runtime.controller import Controller
from bisam.learning import load_policy
from bisam.learning.envs.spaces import space_from_json
from bisam.learning.policies import open_policy, resolve
from bisam.learning.walking.policy import controller_of
from bisam.tasks.gait.walk import SimulatedWalk

WALKERS = ("runs/crawl", "runs/trot", "runs/gait-ppo", "bundles/crawl", "bundles/gait-ppo")
_OTHER_GAIT_TICK, _JAM_TICK, _TICKS = 540, 1140, 1320
_KEPT_EVERY = 12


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


def _walker(path):
    policy = open_policy(path)
    config = resolve(None, policy, {})[1]
    return config, Controller(controller_of(config, policy.snapshot))


def _step(controller, config, tick, readings):
    other = Command(vx=0.02, gait="crawl" if config.command.gait == "trot" else "trot")
    controller.walk(config.command if tick < _OTHER_GAIT_TICK else other)
    return controller.step(readings)


def recorded_readings(path):
    """A walk in both gaits, until an encoder reads as if its joint had jammed. Rounded, to keep the file small."""
    (config, controller), rows = _walker(path), []
    with SimulatedWalk(config, controller.spec, np.random.default_rng(0), controller) as walk:
        for tick in range(_TICKS):
            rows.append(walk.robot.read().astype(np.float16))
            rows[-1][6] += 0.5 * (tick >= _JAM_TICK)
            walk.robot.write(*_step(controller, config, tick, rows[-1]))
            walk.robot.wait()
    return np.array(rows)


def targets_for(path, readings):
    config, controller = _walker(path)
    targets = [_step(controller, config, tick, row)[0].copy() for tick, row in enumerate(readings)]
    return np.array(targets[::_KEPT_EVERY], np.float32)


def pinned_walks(folder):
    """A run and its bundle share their readings."""
    readings = {name[5:]: recorded_readings(folder / name) for name in WALKERS if name.startswith("runs/")}
    return readings | {name: targets_for(folder / name, readings[name.split("/")[1]]) for name in WALKERS}
