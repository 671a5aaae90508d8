"""Rhythm: four coupled oscillators. A leg lifts when its phase wraps to zero.

Phases are whole counts, which `float` and `double` both hold exactly, so that the exported code
switches legs on the same tick as the simulator however long it runs.
"""

from dataclasses import dataclass

from ..robots.robot_file import LEGS
from ..robots.symbolic import Expr, ca, clip, constant, greatest, where
from .graph import Graph
from .modes import Mode, is_in

CYCLE_COUNTS = 2**22
_FIRST_LEG = LEGS.index("lh")


@dataclass(frozen=True)
class Oscillators:
    """The phases before this tick, and what they would become."""

    counts: Expr
    advanced: Expr
    swing_counts: Expr

    @property
    def due(self) -> Expr:
        return self.advanced >= CYCLE_COUNTS


@dataclass(frozen=True)
class Beat:
    lift_off: Expr
    in_window: Expr  # 1 for a leg during the time given to its swing
    progress: Expr  # through that time, from 0 to 1
    next_leg: Expr


def oscillate(g: Graph, mode: Expr, haste: Expr) -> Oscillators:
    """`haste` is the share by which the rhythm runs faster."""
    gait = g.gait
    step = ca.floor(CYCLE_COUNTS * g.period_s / gait.period_s + 0.5)
    step += ca.floor(step / 32) * ca.floor(32 * haste + 0.5)  # coarse, so that rounding rarely decides it
    swing_counts = ca.floor(CYCLE_COUNTS * (1 - gait.duty) / 64 + 0.5) * 64
    offsets = -ca.floor(ca.SX(gait.offsets) * 1024 + 0.5) * (CYCLE_COUNTS // 1024)
    # The crawl needs time to shift before its first step. The trot steps at once.
    first = g.by_gait(0.75 * CYCLE_COUNTS + swing_counts, CYCLE_COUNTS - 1)
    afresh = (
        is_in(mode, Mode.OFF, Mode.ALIGNING)
        + g.last("gait_changed")
        + g.trotting * is_in(mode, Mode.STANDING)
    )
    counts = where(afresh, _wrap(offsets - offsets[_FIRST_LEG] + first), g.last("phase_counts", 4))

    lead = counts - offsets
    lags = [ca.sum1(_wrap(lead - lead[leg] + CYCLE_COUNTS / 2) - CYCLE_COUNTS / 2) for leg in range(4)]
    pull = clip(gait.coupling * ca.vertcat(*lags) / CYCLE_COUNTS, -0.5, 0.5)
    return Oscillators(
        counts, counts + is_in(mode, Mode.WALKING) * (step + ca.floor(step * pull + 0.5)), swing_counts
    )


def advance(g: Graph, oscillators: Oscillators, held: Expr, pausing: Expr, mode: Expr) -> Beat:
    counts = g.keep(
        "phase_counts",
        where(held, oscillators.counts, _wrap(oscillators.advanced)),
        "",
        "phase times 2^22",
        LEGS,
    )
    lift_off = oscillators.due * (1 - held) * (1 - pausing)
    # Latched, so that a change of duty factor cannot start a swing halfway through.
    in_window = ca.fmax(lift_off, g.last("in_window", 4)) * (counts < oscillators.swing_counts)
    in_window = g.keep(
        "in_window", in_window * is_in(mode, Mode.WALKING), "", "1 during a leg's swing time", LEGS
    )
    phase = g.show("phase", counts / CYCLE_COUNTS, "", "share of the cycle since lift-off", LEGS)
    g.keep("until_lift_off", (1 - phase) * g.gait.period_s, "s", "if nothing holds the rhythm", LEGS)
    ranks = counts + constant([0, 0.5, 0, 0.5])  # no two crawling legs tie
    return Beat(
        lift_off,
        in_window,
        ca.fmin(counts / oscillators.swing_counts, 1),
        ranks == greatest(ca.vertsplit(ranks)),
    )


def _wrap(counts: Expr) -> Expr:
    return counts - CYCLE_COUNTS * ca.floor(counts / CYCLE_COUNTS)
