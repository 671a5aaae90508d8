"""Reflexes: hold a lift-off until it is safe, lift a foot that stubs, and end a swing when the foot really touches down."""

import math
from dataclasses import dataclass

from ..robots.model import GRAVITY_M_S2
from ..robots.robot_file import LEGS
from ..robots.symbolic import Expr, ca, clip, greatest, length, where
from .estimation import Estimate
from .graph import Graph
from .modes import Mode, is_in
from .rhythm import Beat

_DESCENDING = 0.6  # of the swing; before this, a loaded foot has yet to leave the ground
CLEAR_OF_GROUND = 0.15  # of the swing
_STUB_RATIO = 1.1  # level over vertical force: more than friction explains
_SLIPPED_SHARE = 0.4  # of a foot's planned load
_FALLEN_SHARE = 0.01  # of the height
_ROCKING_SHARE, _CATCHING_SHARE = 0.012, 0.3  # of sqrt(g * height): usual rocking, and the fastest catch
_MAX_CLIMBS = 3
_HANGING_S = 0.06  # without contact, before a standing foot feels for the ground
_FULL_SPEED_S = 0.25


@dataclass(frozen=True)
class Steps:
    swing: Expr
    progress: Expr
    searching: Expr  # share of the search speed, for a foot that should be on the ground and is not
    touched_down: Expr
    regained: Expr  # on the tick that a hanging foot finds the ground again
    stubbed: Expr  # on the tick that a foot hits something
    climbing: Expr
    climbed_m: Expr  # in this swing


def find_hanging(g: Graph, estimate: Estimate, mode: Expr) -> tuple[Expr, Expr]:
    """How fast each standing foot that touches nothing, as after slipping off an edge, feels for the ground.

    Also whether to wait for them.
    """
    needed = (
        (1 - g.trotting)
        * is_in(mode, Mode.WALKING)
        * (1 - estimate.lifted)
        * (1 - g.last("mid_step"))
        * (1 - g.last("stepping_leg", 4))
    )
    ticks = needed * (1 - estimate.contact) * (g.last("hanging_ticks", 4) + 1)
    g.keep("hanging_ticks", ticks, "ticks", "that a standing foot has had no contact", LEGS)
    config, patience = g.config.reflexes, g.ticks(_HANGING_S)
    hanging = (ticks > patience) * (ticks < g.ticks(config.search_depth_m / config.search_speed_m_s))
    # On level ground the foot is only unloaded, and a full-speed push would rock the body before its contact is felt.
    speed_share = ca.fmin(1, (ticks * g.period_s / _FULL_SPEED_S) ** 2)
    searching = ca.fmax(hanging * speed_share, _catching_m_s(g, estimate, mode) / config.search_speed_m_s)
    return searching, greatest(ca.vertsplit(hanging * (ticks > 2 * patience)))


def _catching_m_s(g: Graph, estimate: Estimate, mode: Expr) -> Expr:
    """A foot that rolls off an edge must reach the next stair before the body, which falls after it, gathers speed."""
    if not g.model.has_foot_forces:
        return 0

    def sinking(tipping: Expr) -> Expr:
        return (tipping[1] * estimate.feet[0, :] - tipping[0] * estimate.feet[1, :]).T

    planned_n = g.last("load_share", 4) * g.model.mass_kg * GRAVITY_M_S2
    unsupported = (estimate.load < _SLIPPED_SHARE * planned_n) * (1 - g.last("swing", 4))
    crawling = (1 - g.trotting) * is_in(mode, Mode.STANDING, Mode.WALKING) * (1 - estimate.lifted)
    falling_m_s, height_m = sinking(estimate.angular_rate), g.model.rest_height_m
    fallen_m = crawling * unsupported * (g.last("fallen", 4) + falling_m_s * g.period_s)
    g.keep("fallen", fallen_m, "m", "how far the body has tipped towards a foot since it lost its load", LEGS)
    # A body that only rocks back to its plan needs no catch, and a push would keep it rocking.
    below_plan = sinking(estimate.attitude - g.last("planned_attitude", 2)) > 0
    pace_m_s = math.sqrt(GRAVITY_M_S2 * height_m)
    speed_m_s = g.config.reflexes.catch_gain * (falling_m_s - _ROCKING_SHARE * pace_m_s)
    return (fallen_m > _FALLEN_SHARE * height_m) * below_plan * clip(speed_m_s, 0, _CATCHING_SHARE * pace_m_s)


def hold_lift_off(g: Graph, due: Expr, safe: Expr) -> tuple[Expr, Expr]:
    """Whether the rhythm waits, and whether it moves on without lifting the leg that is due."""
    any_due, other_foot_up = (1 - g.trotting) * greatest(ca.vertsplit(due)), g.last("mid_step")
    unsafe = any_due * (1 - safe) * (1 - other_foot_up)
    gives_up = g.count("held_ticks", unsafe, "that this lift-off has waited") > g.ticks(
        g.config.reflexes.abandon_s
    )
    held = g.show(
        "held", ca.fmax(unsafe * (1 - gives_up), any_due * other_foot_up), "", "1 while a lift-off waits"
    )
    abandoned = where(any_due * (1 - held), gives_up, g.last("abandoned"))
    g.show("abandoned", abandoned * (1 - g.trotting), "", "1 if the latest lift-off was skipped")
    return ca.fmax(held, g.last("climb_ticks") > 0), gives_up


def touch_down(g: Graph, beat: Beat, skipped: Expr, hanging: Expr, estimate: Estimate, mode: Expr) -> Steps:
    config = g.config.reflexes
    was_swinging = g.last("swing", 4) * is_in(mode, Mode.WALKING)
    progress = g.keep("swing_progress", where(beat.in_window, beat.progress, 1), "", "from 0 to 1", LEGS)
    stubbed, climbing, climbed_m = _stub(g, was_swinging * (progress > CLEAR_OF_GROUND), estimate.force)
    free = was_swinging * (1 - climbing)
    touched_down = free * estimate.contact * (progress > earliest_landing(g))
    late = free * (1 - beat.in_window)
    if not g.model.has_foot_forces:  # a foot is down when its time is over
        touched_down, late = late, 0 * late
    late_ticks = g.keep(
        "late_ticks", late * (g.last("late_ticks", 4) + 1), "ticks", "spent feeling for the ground", LEGS
    )
    gives_up = late_ticks > (1 - estimate.lifted) * g.ticks(
        (config.search_depth_m + 2 * climbed_m) / search_speed_m_s(g)
    )
    swing = ca.fmax(beat.lift_off * (1 - skipped), was_swinging * (1 - touched_down) * (1 - gives_up))

    busy = ca.fmax(swing, beat.in_window)
    mid_step = g.keep("mid_step", greatest(ca.vertsplit(busy)), "", "1 while any leg steps")
    g.show("swing", swing, "", "1 while the controller swings the leg", LEGS)
    g.show(
        "stepping_leg",
        where(mid_step, busy, beat.next_leg),
        "",
        "1 for the leg of the present or coming step",
        LEGS,
    )
    regained = (g.last("hanging_ticks", 4) > g.ticks(_HANGING_S)) * estimate.contact
    return Steps(
        swing, progress, late * swing + hanging, touched_down, regained, stubbed, climbing, climbed_m
    )


def earliest_landing(g: Graph) -> Expr:
    return g.by_gait(_DESCENDING, g.config.trot.earliest_landing)


def search_speed_m_s(g: Graph) -> Expr:
    return g.by_gait(g.config.reflexes.search_speed_m_s, g.config.trot.search_speed_m_s)


def _stub(g: Graph, in_the_air: Expr, force: Expr) -> tuple[Expr, Expr, Expr]:
    """A crawling foot that meets a riser backs off and rises, while the rhythm waits. A trot has no time for that."""
    config, climbs = g.config.reflexes, g.last("climbs")
    least_n = 2 * g.config.estimation.contact_share * g.model.mass_kg * GRAVITY_M_S2
    level_n = ca.vertcat(*(length(force[:2, leg]) for leg in range(4)))
    able = (1 - g.trotting) * (g.last("climb_ticks") == 0) * (climbs < _MAX_CLIMBS)
    stubbed = able * in_the_air * (level_n > ca.fmax(least_n, _STUB_RATIO * force[2, :].T))
    any_stubbed = greatest(ca.vertsplit(stubbed))
    ticks = where(any_stubbed, g.ticks(config.climb_s), ca.fmax(g.last("climb_ticks") - 1, 0))
    g.keep("climb_ticks", ticks, "ticks", "left of a stubbed foot's rise")
    climbs = g.show(
        "climbs", g.last("mid_step") * (climbs + any_stubbed), "", "how often this swing has stubbed"
    )
    return stubbed, in_the_air * (ticks > 0), climbs * config.climb_m
