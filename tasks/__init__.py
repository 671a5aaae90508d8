"""Gymnasium environments. Importing this package registers them under `bisam/`."""

from typing import Any

import gymnasium

TASKS: dict[str, str] = {}  # each id with a line about it


def _register(name: str, entry_point: str, description: str, max_steps: int | None, **arguments: Any) -> None:
    TASKS[f"bisam/{name}-v0"] = description
    gymnasium.register(
        f"bisam/{name}-v0", f"{__name__}.{entry_point}", max_episode_steps=max_steps, kwargs=arguments
    )


_register("Crawl", "gait.crawl_env:CrawlEnv", "shift the body so that three feet carry each step", 200)
for _arm in ("Panda", "Iiwa"):
    _robot = _arm.lower()
    _register(f"{_arm}Reach", "arms.reach:Reach", "move the tool to a goal", 50, robot=_robot)
    _register(f"{_arm}ReachJoints", "arms.reach:ReachJoints", "the same by turning joints", 50, robot=_robot)
    _register(f"{_arm}Push", "arms.cubes:Push", "push a cube to a goal", 50, robot=_robot)
    _register(
        f"{_arm}PickPlace",
        "arms.cubes:PickPlace",
        "carry a cube to a goal, also in the air",
        50,
        robot=_robot,
    )
    _register(
        f"{_arm}Gather",
        "arms.gather:Gather",
        "three cubes into a tray, for a pick-place policy",
        240,
        robot=_robot,
    )
_register("PointWorld", "worlds.point:PointWorld", "steer a point to a small goal", 50)
_register("BitFlipping", "worlds.bits:BitFlipping", "flip bits until they match a goal", None)
_register("Maze", "worlds.mazes:Maze", "from any cell of a maze to any other", 60)
_register("KeyDoor", "worlds.mazes:KeyDoor", "fetch a key to reach a goal behind a door", 60)
