"""Reflexes: hold a lift-off until it is safe, and end a swing when the foot really touches down."""

from dataclasses import dataclass

from ..robots.robot_file import LEGS
from ..robots.symbolic import Expr, ca, greatest, where
from .graph import Graph
from .modes import Mode, is_in
from .rhythm import Beat

_DESCENDING = 0.6  # of the swing; before this, a loaded foot has yet to leave the ground


@dataclass(frozen=True)
class Steps:
    swing: Expr
    progress: Expr
    searching: Expr  # the swing's time is over, and the foot has not found the ground
    touched_down: Expr


def hold_lift_off(g: Graph, due: Expr, safe: Expr) -> tuple[Expr, Expr]:
    """Whether the rhythm waits, and whether it moves on without lifting the leg that is due."""
    any_due, other_foot_up = greatest(ca.vertsplit(due)), g.last("mid_step")
    unsafe = any_due * (1 - safe) * (1 - other_foot_up)
    gives_up = g.count("held_ticks", unsafe, "that this lift-off has waited") > g.ticks(
        g.config.reflexes.abandon_s
    )
    held = g.show(
        "held", ca.fmax(unsafe * (1 - gives_up), any_due * other_foot_up), "", "1 while a lift-off waits"
    )
    abandoned = where(any_due * (1 - held), gives_up, g.last("abandoned"))
    g.show("abandoned", abandoned, "", "1 if the latest lift-off was skipped")
    return held, gives_up


def touch_down(g: Graph, beat: Beat, skipped: Expr, contact: Expr, mode: Expr) -> Steps:
    config = g.config.reflexes
    was_swinging = g.last("swing", 4) * is_in(mode, Mode.WALKING)
    progress = where(beat.in_window, beat.progress, 1)
    touched_down = was_swinging * contact * (progress > _DESCENDING)
    late = was_swinging * (1 - beat.in_window)
    late_ticks = g.keep(
        "late_ticks", late * (g.last("late_ticks", 4) + 1), "ticks", "spent feeling for the ground", LEGS
    )
    gives_up = late_ticks > g.ticks(config.search_depth_m / config.search_speed_m_s)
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
    return Steps(swing, progress, late * swing, touched_down)
