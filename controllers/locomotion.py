"""Locomotion: the replaceable step that turns an intent into joint angles, and the one that crawls and trots."""

from collections.abc import Callable
from typing import Protocol

from ..core.errors import InputError
from ..robots.symbolic import Expr, ca, where
from .actor import Shifter
from .behaviour import Intent, Situation
from .correction import Correction, Residual, last_residual, run_residual, scale_outputs
from .cpg import Cpg, advance_phases
from .estimation import Estimate
from .gaits import TROT_HANDOVER, Footwork, Gait, Movement, choose_gait
from .graph import Graph
from .legs import FootTargets, Joints, place_feet, solve_joints
from .posture import Body, Posture, carry_body
from .reflexes import Hanging, Steps, find_hanging, touch_down
from .shifting import Shift, shift_body

# A user's own layer, which may move the body before the legs and the safety limits follow it.
Layer = Callable[[Graph, Estimate, Intent, Body], Body]


class Locomotion(Protocol):
    """A way of moving. It keeps its own state, and plans every mode's pose, from lying to walking."""

    def gait(self, trotting: Expr) -> Gait:
        """The description of its gait, given the one that behaviour has chosen."""
        ...

    def accept(self, command: dict[str, Expr]) -> dict[str, Expr]:
        """The command, cut to what it can do beyond the limit of a stride."""
        ...

    def footwork(self) -> Footwork:
        """What it did in the tick before."""
        ...

    def move(self, now: Situation) -> Movement:
        """Plan this tick, and commit its own state."""
        ...


class CpgLocomotion:
    """A central pattern generator (CPG) times the steps, the body shifts over the feet, and inverse kinematics follows."""

    def __init__(self, g: Graph, shifter: Shifter, history: int, layers: tuple[Layer, ...]) -> None:
        self._g, self._shifter, self._layers = g, shifter, layers
        self._residual: Residual | None = last_residual(g, history) if history else None
        self._hanging, self._shift = g.previous(Hanging), g.previous(Shift)
        self._posture, self._cpg, self._steps = g.previous(Posture), g.previous(Cpg), g.previous(Steps)
        self._feet, self._joints = g.previous(FootTargets), g.previous(Joints)

    def gait(self, trotting: Expr) -> Gait:
        return choose_gait(self._g.config, trotting)

    def accept(self, command: dict[str, Expr]) -> dict[str, Expr]:
        return command

    def footwork(self) -> Footwork:
        return Footwork(
            swing=self._steps.swing,
            scheduled_swing=self._cpg.in_window,
            swing_progress=self._cpg.swing_progress,
            late_ticks=self._steps.late_ticks,
            stepping_leg=self._steps.stepping_leg,
            until_lift_off_s=self._cpg.until_lift_off_s,
            mid_step=self._steps.mid_step,
            abandoned=self._cpg.hold.abandoned,
            ground_in_path_m=self._feet.ground_m,
            rolled_m=self._joints.rolled_m,
            shift_in_path_m=self._shift.motion.shift_m,
            attitude_rad=self._posture.attitude_rad,
        )

    def move(self, now: Situation) -> Movement:
        g, last_stubbing, correction = self._g, self._steps.stubbing, Correction()
        # The encoders show the feet where they were a delay ago, and where a touchdown stopped them.
        lag_m = now.estimate.feet_in_root_m - self._feet.planned_in_root_m
        if self._residual:
            g.commit(residual := run_residual(g, self._residual, now))
            correction = scale_outputs(g, residual.output)

        hanging = find_hanging(g, self._hanging, now)
        waiting = ca.fmax(hanging.waiting, now.keep_still)
        shift = shift_body(g, self._shift, now, self._shifter, lag_m, waiting, self._cpg.hold.held)
        posture = carry_body(g, self._posture, now, shift.motion.shift_m, correction, last_stubbing.climbs)
        g.commit(hanging, shift, posture)
        body = posture.body
        for layer in self._layers:
            body = layer(g, now.estimate, now.intent, body)
            if not isinstance(body, Body):
                raise InputError(
                    f"a layer must return the body, changed or not; {layer} returned {body!r:.60}"
                )

        climbing = last_stubbing.climb_ticks > 0
        cpg = advance_phases(g, self._cpg, now, correction.frequency_share, shift.safe_to_lift, climbing)
        steps = touch_down(g, self._steps, now, cpg, hanging)
        feet = place_feet(g, self._feet, now, body, steps, correction, lag_m)
        joints = solve_joints(g, self._joints, now, body, feet)
        g.commit(cpg, steps, feet, joints)

        # A crawling foot takes load once it has touched. A trot cannot wait, so its feet push down as their time ends.
        early = cpg.in_window * (cpg.swing_progress < 1 - TROT_HANDOVER / 2)
        unloading = where(now.intent.gait.dynamic, early, steps.swing)
        return Movement(joints.solution_rad, body.position, body.attitude, unloading)
