"""A controller layer of your own: the robot crouches as it speeds up."""

from dataclasses import replace

import numpy as np

from bisam.controllers.behaviour import Intent
from bisam.controllers.estimation import Estimate
from bisam.controllers.graph import Graph
from bisam.controllers.posture import Body
from bisam.robots.symbolic import ca, length, low_pass
from bisam.tasks.gait.config import WalkConfig
from bisam.tasks.gait.walk import SimulatedWalk


def crouch(g: Graph, estimate: Estimate, intent: Intent, body: Body) -> Body:
    """It runs once, to write equations. `g.last` is a value from the tick before, and `g.show` makes a recorded signal."""
    depth_m = low_pass(g.last("crouch"), 0.15 * length(intent.velocity[:2]), 0.5, g.period_s)
    g.show("crouch", depth_m, "m", "how far the body sinks for its speed")
    return replace(body, position=body.position - ca.vertcat(0, 0, depth_m))


config = WalkConfig.parse({"command": {"gait": "trot", "vx": 0.3}})
plain = config.controller_spec("model")
for name, spec in (("plain", plain), ("crouching", replace(plain, layers=(crouch,)))):
    with SimulatedWalk(config, spec, np.random.default_rng(0)) as walk:
        walk.run(4)
        print(f"{name}: {walk.robot.truth[walk.robot.truth_layout.index('base.z')]:.3f} m high")
