"""A controller layer of your own: the robot crouches as it speeds up."""

from dataclasses import replace

from bisam import api
from bisam.controllers.behaviour import Intent
from bisam.controllers.estimation import Estimate
from bisam.controllers.graph import Graph
from bisam.controllers.posture import Body
from bisam.robots.symbolic import ca, length, low_pass


def crouch(g: Graph, estimate: Estimate, intent: Intent, body: Body) -> Body:
    """It runs once, to write equations. `g.last` is a value from the tick before, and `g.show` makes a recorded signal."""
    depth_m = low_pass(g.last("crouch"), 0.15 * length(intent.velocity[:2]), 0.5, g.period_s)
    g.show("crouch", depth_m, "m", "how far the body sinks for its speed")
    return replace(body, position=body.position - ca.vertcat(0, 0, depth_m))


for name, layers in (("plain", []), ("crouching", [crouch])):
    result = api.simulate("trot", seconds=4, layers=layers)
    print(f"{name}: {result.recording['base.z'][-1]:.3f} m high")
