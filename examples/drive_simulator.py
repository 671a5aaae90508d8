"""Drive the simulated robot from Python: crawl, trot through a turn, and lie down."""

from bisam import api
from bisam.controllers.config import Command

rough = {"terrain.kind": "rough", "terrain.height": 0.02}  # the keys of --set

with api.walk(policy="crawl", settings=rough) as walk:  # or a run folder, or a bundle
    base = walk.robot.truth[walk.robot.truth_layout["base"]]  # a live view
    for command, seconds in (
        (Command(vx=0.04), 4),
        (Command(vx=0.3, gait="trot"), 4),
        (Command(vx=0.2, yaw_rate=0.5, gait="trot"), 3),
    ):
        walk.controller.walk(command)
        walk.run(seconds)
        print(f"{walk.time_s:4.1f} s, {command.gait}: x {base[0]:.2f} m, y {base[1]:.2f} m")
    walk.controller.lie_down()
    walk.run(6)
    print("then", walk.controller.mode.name.lower())
