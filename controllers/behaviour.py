"""Behaviour: power on, stand up, walk, stop and lie down, and ramps on the velocity command."""

from dataclasses import dataclass

from ..robots.symbolic import Expr, ca, clip, constant, greatest, low_pass, towards, where
from .estimation import Estimate
from .graph import Graph
from .modes import Mode, is_in
from .strides import body_speed_at, in_radii, speed_share, stride_share

_VELOCITY = ("vx", "vy", "yaw_rate")
_TIDY_SHARE = 0.1  # of the stride ellipse: a foot this near its place at rest needs no further step
_SLOWING_S = 0.1


@dataclass(frozen=True)
class Intent:
    mode: Expr
    risen: Expr
    wished_velocity: Expr  # what the footholds are planned for
    velocity: Expr  # what the body does, slower while a foot is near the end of its reach


def decide(g: Graph, command: dict[str, Expr], estimate: Estimate, fault: Expr) -> Intent:
    model, gait, config = g.model, g.config.gait, g.config.behaviour
    homes = constant(model.rest_feet[:2])
    offsets = g.last("ground", 3, 4)[:2, :] - homes
    up = (command["stand"] > 0.5) * (fault == 0)
    asked = up * command["velocity"]
    asked /= ca.fmax(1, stride_share(gait, homes, asked))

    untidy = greatest(ca.sumsqr(in_radii(gait, offsets[:, leg])) for leg in range(4)) > _TIDY_SHARE**2
    moving = ca.sumsqr(asked) + ca.sumsqr(g.last("wished_velocity", 3)) > 1e-12
    mode = _next_mode(g, up, moving + untidy * (1 - g.last("abandoned")) > 0, fault > 0)

    lying_m = model.height_at(model.lying_pose)
    measured = (-ca.sum2(estimate.feet_in_root[2, :]) / 4 - lying_m) / (gait.height_m - lying_m)
    change = (is_in(mode, Mode.RISING) - is_in(mode, Mode.LOWERING)) * g.period_s / config.rise_s
    risen = clip(where(is_in(g.last("mode"), Mode.OFF), measured, g.last("risen") + change), 0, 1)

    walking = is_in(mode, Mode.WALKING)
    reach_m = abs(model.rest_feet[0]).max()
    top_speed = (
        ca.vertcat(gait.max_stride_x_m, gait.max_stride_y_m, gait.max_stride_y_m / reach_m) / gait.stance_s
    )
    wished = walking * towards(g.last("wished_velocity", 3), asked, top_speed * g.period_s / config.ramp_s)
    share = speed_share(
        gait, offsets, body_speed_at(homes, wished), g.last("until_lift_off", 4), g.last("swing", 4)
    )
    velocity = walking * low_pass(g.last("velocity", 3), share * wished, _SLOWING_S, g.period_s)
    return Intent(
        mode=g.show("mode", mode, "", ", ".join(f"{each.value} {each.name.lower()}" for each in Mode)),
        risen=g.show("risen", risen, "", "0 lying, 1 at walking height"),
        wished_velocity=g.show(
            "wished_velocity", wished, "m/s, rad/s", "the command after its ramps", _VELOCITY
        ),
        velocity=g.show("velocity", velocity, "m/s, rad/s", "planned velocity of the body", _VELOCITY),
    )


def _next_mode(g: Graph, up: Expr, wants_steps: Expr, faulty: Expr) -> Expr:
    last, risen, arrived = g.last("mode"), g.last("risen"), g.last("arrived")
    held = g.count("holding_ticks", is_in(last, Mode.HOLDING), "since the stop") >= g.ticks(
        g.config.safety.hold_s
    )
    mode = last
    # Where two apply, the later wins.
    for sources, condition, target in (
        ((Mode.OFF,), up * (arrived + 1 - g.last("started") > 0), Mode.ALIGNING),
        ((Mode.ALIGNING,), arrived, Mode.RISING),
        ((Mode.RISING,), risen >= 1, Mode.STANDING),
        ((Mode.ALIGNING,), 1 - up, Mode.OFF),
        ((Mode.RISING, Mode.STANDING), 1 - up, Mode.LOWERING),
        ((Mode.STANDING,), wants_steps, Mode.WALKING),
        ((Mode.WALKING,), (1 - wants_steps) * (1 - g.last("mid_step")), Mode.STANDING),
        ((Mode.ALIGNING, Mode.RISING, Mode.STANDING, Mode.WALKING), faulty, Mode.HOLDING),
        ((Mode.HOLDING,), held, Mode.LOWERING),
        ((Mode.HOLDING,), held * g.last("unaligned"), Mode.OFF),  # as limp as it was a moment ago
        ((Mode.LOWERING,), (risen <= 0) * arrived, Mode.OFF),
    ):
        mode = where(is_in(last, *sources) * condition, int(target), mode)
    return mode
