"""Behaviour: power on, stand up, walk, change gait, stop and lie down, and ramps on the velocity command."""

from dataclasses import dataclass

from ..robots.symbolic import Expr, ca, clip, greatest, length, low_pass, towards, where
from .config import GAITS
from .estimation import Estimate
from .graph import Graph
from .modes import Mode, is_in
from .strides import body_speed_at, home_positions, in_radii, speed_share, stride_share

VELOCITY = ("vx", "vy", "yaw_rate")
_TIDY_SHARE = 0.1  # of the stride ellipse: a foot this near its place at rest needs no further step
_TIDY_CYCLES = 1.2
_LEAST_TROT_CYCLES = 2
_SLOWING_S = 0.1
_HEIGHT_CHANGE_S = 0.5
_CENTRED_SHARE = 0.02  # of the height: a shift that is small enough to start trotting


@dataclass(frozen=True)
class Intent:
    mode: Expr
    risen: Expr
    height_m: Expr  # when risen
    homes: Expr
    pausing: Expr  # no new step begins, so that all four feet come down
    wished_velocity: Expr  # what the footholds are planned for
    velocity: Expr  # what the body does, slower while a foot is near the end of its reach


def decide(g: Graph, command: dict[str, Expr], estimate: Estimate, fault: Expr) -> Intent:
    model, gait, config = g.model, g.gait, g.config.behaviour
    homes = home_positions(model, g.trotting * g.config.trot.spread_m)
    offsets = g.last("ground", 3, 4)[:2, :] - homes
    up, wants_trot = (command["stand"] > 0.5) * (fault == 0), _accept_gait(g, command["trot"] > 0.5)
    asked = up * (1 - estimate.lifted) * command["velocity"]
    asked /= greatest(
        [1, stride_share(gait, homes, asked), (1 - wants_trot) * stride_share(g.config.gait, homes, asked)]
    )

    untidy = greatest(ca.sumsqr(in_radii(gait, offsets[:, leg])) for leg in range(4)) > _TIDY_SHARE**2
    moving = ca.sumsqr(asked) + ca.sumsqr(g.last("wished_velocity", 3)) > 1e-12
    # Feet that roll or catch the body never rest quite at home, so tidying ends once each has had its turn.
    still_s = g.count("still_ticks", 1 - moving, "without a velocity") * g.period_s
    tidying = g.by_gait(untidy * (1 - g.last("abandoned")), is_in(g.last("mode"), Mode.WALKING)) * (
        still_s < _TIDY_CYCLES * gait.period_s
    )
    wants_steps = (moving + tidying > 0) * (1 - estimate.lifted)
    mode = _next_mode(g, up, wants_steps, fault > 0)
    changing = _change_gait(g, wants_trot, homes, mode)
    trot_share = low_pass(g.last("trot_share"), g.trotting, _HEIGHT_CHANGE_S, g.period_s)
    g.keep("trot_share", trot_share, "", "follows `trotting` slowly")
    height_m = g.config.gait.height_m + (g.config.trot.height_m - g.config.gait.height_m) * trot_share

    lying_m = model.lying_height_m
    measured = (-ca.sum2(estimate.feet_in_root[2, :]) / 4 - lying_m) / (height_m - lying_m)
    change = (is_in(mode, Mode.RISING) - is_in(mode, Mode.LOWERING)) * g.period_s / config.rise_s
    risen = clip(where(is_in(g.last("mode"), Mode.OFF), measured, g.last("risen") + change), 0, 1)

    walking = is_in(mode, Mode.WALKING)
    reach_m = abs(model.rest_feet[0]).max()
    top_speed = (
        ca.vertcat(gait.max_stride_x_m, gait.max_stride_y_m, gait.max_stride_y_m / reach_m) / gait.stance_s
    )
    ramp_s = g.by_gait(config.ramp_s, g.config.trot.ramp_s)
    wished = walking * towards(g.last("wished_velocity", 3), asked, top_speed * g.period_s / ramp_s)
    share = speed_share(
        g.config.gait, offsets, body_speed_at(homes, wished), g.last("until_lift_off", 4), g.last("swing", 4)
    )
    velocity = walking * low_pass(g.last("velocity", 3), g.by_gait(share, 1) * wished, _SLOWING_S, g.period_s)
    return Intent(
        mode=g.show("mode", mode, "", ", ".join(f"{each.value} {each.name.lower()}" for each in Mode)),
        risen=g.show("risen", risen, "", "0 lying, 1 at walking height"),
        height_m=height_m,
        homes=homes,
        pausing=greatest([changing, g.trotting * (1 - wants_steps), estimate.lifted]),
        wished_velocity=g.show(
            "wished_velocity", wished, "m/s, rad/s", "the command after its ramps", VELOCITY
        ),
        velocity=g.show("velocity", velocity, "m/s, rad/s", "planned velocity of the body", VELOCITY),
    )


def _accept_gait(g: Graph, asks_trot: Expr) -> Expr:
    """1 if the robot should trot. A gait that its legs cannot follow is ignored, and a change that has begun is finished.

    A trot always starts with the same two legs, so one that is broken off again and again would leave the others behind.
    """
    able = g.parameter("limits.gaits", "", "1 for each gait that the legs can follow", GAITS) > 0.5
    asks_trot = where(able[0] == able[1], asks_trot, able[1])
    walking = is_in(g.last("mode"), Mode.WALKING)
    trotted = g.count("trotted_ticks", g.trotting * walking, "since the trot began")
    young = g.trotting * (trotted < g.ticks(_LEAST_TROT_CYCLES * g.config.trot.period_s))
    busy = walking * ca.fmax(young, g.last("wants_trot") != g.trotting)
    return g.keep(
        "wants_trot", where(busy, g.last("wants_trot"), asks_trot), "", "the gait that was accepted"
    )


def _change_gait(g: Graph, wants_trot: Expr, homes: Expr, mode: Expr) -> Expr:
    """1 while a change waits for four feet down. A trot first slows to a crawl's speed, and a crawl centres its body."""
    slow = stride_share(g.config.gait, homes, g.last("wished_velocity", 3)) < 1.01
    changing = (
        (wants_trot != g.trotting) * g.by_gait(1, slow) * (1 - is_in(mode, Mode.HOLDING, Mode.LOWERING))
    )
    centred = length(g.last("shift", 2)) < _CENTRED_SHARE * g.gait.height_m
    changed = changing * (1 - g.last("mid_step")) * g.by_gait(centred, 1)
    g.keep("gait_changed", changed, "", "1 on the tick of a change")
    g.show("trotting", where(changed, wants_trot, g.trotting), "", "0 for the crawl, 1 for the trot")
    return changing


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
