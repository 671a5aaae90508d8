"""The central pattern generator (CPG): four coupled phase oscillators. A leg lifts when its phase wraps to zero.

Phases are whole counts, which `float` and `double` both hold exactly, so that the exported code
switches legs on the same tick as the simulator however long it runs.
"""

from ..robots.robot_file import LEGS
from ..robots.symbolic import Expr, ca, clip, constant, greatest, where
from .behaviour import Situation
from .graph import Graph, State, kept, shown, ticks_while
from .modes import Mode, is_in

CYCLE_COUNTS = 2**22
_FIRST_LEG = LEGS.index("lh")


class LiftOffHold(State):
    held: Expr = shown("held", "", "1 while a lift-off waits")
    abandoned: Expr = shown("abandoned", "", "1 if the latest lift-off was skipped")
    held_ticks: Expr = kept("ticks", "that this lift-off has waited")
    skipped: Expr  # 1 when the phases move on without lifting the leg that is due


class Cpg(State):
    hold: LiftOffHold
    phase: Expr = shown("phase", "", "share of the cycle since lift-off", LEGS)
    phase_counts: Expr = kept("", "phase times 2^22", LEGS)
    in_window: Expr = kept("", "1 during the time given to a leg's swing", LEGS)
    swing_progress: Expr = kept("", "through that time, from 0 to 1; 1 in stance", LEGS)
    until_lift_off_s: Expr = kept("s", "if nothing holds the phases", LEGS)
    lift_off: Expr
    next_leg: Expr


def advance_phases(
    g: Graph, last: Cpg, now: Situation, frequency_share: Expr, safe_to_lift: Expr, climbing: Expr
) -> Cpg:
    """Run the oscillators, faster by `frequency_share`. They wait for a safe lift-off, and for a foot that is `climbing`."""
    intent, gait_changed = now.intent, now.last_intent.choice.gait_changed
    gait, dynamic, mode = intent.gait.config, intent.gait.dynamic, intent.mode
    step = ca.floor(CYCLE_COUNTS * g.period_s / gait.period_s + 0.5)
    step += ca.floor(step / 32) * ca.floor(32 * frequency_share + 0.5)  # coarse, so float and double agree
    swing_counts = ca.floor(CYCLE_COUNTS * (1 - gait.duty) / 64 + 0.5) * 64
    offsets = -ca.floor(ca.SX(gait.offsets) * 1024 + 0.5) * (CYCLE_COUNTS // 1024)
    # The crawl needs time to shift before its first step. The trot steps at once.
    first = where(dynamic, CYCLE_COUNTS - 1, 0.75 * CYCLE_COUNTS + swing_counts)
    afresh = is_in(mode, Mode.OFF, Mode.ALIGNING) + gait_changed + dynamic * is_in(mode, Mode.STANDING)
    counts = where(afresh, _wrap(offsets - offsets[_FIRST_LEG] + first), last.phase_counts)

    lead = counts - offsets
    lags = [ca.sum1(_wrap(lead - lead[leg] + CYCLE_COUNTS / 2) - CYCLE_COUNTS / 2) for leg in range(4)]
    pull = clip(gait.coupling * ca.vertcat(*lags) / CYCLE_COUNTS, -0.5, 0.5)
    advanced = counts + is_in(mode, Mode.WALKING) * (step + ca.floor(step * pull + 0.5))
    due = (advanced >= CYCLE_COUNTS) * (1 - intent.pausing)
    hold = _hold_lift_off(g, last.hold, intent.gait.static, due, safe_to_lift, now.footwork.mid_step)
    held = ca.fmax(hold.held, climbing)

    counts, lift_off = where(held, counts, _wrap(advanced)), due * (1 - held)
    # Latched, so that a change of duty factor cannot start a swing halfway through.
    in_window = ca.fmax(lift_off, last.in_window) * (counts < swing_counts) * is_in(mode, Mode.WALKING)
    phase, progress = counts / CYCLE_COUNTS, where(in_window, counts / swing_counts, 1)
    ranks = counts + constant([0, 0.5, 0, 0.5])  # no two crawling legs tie
    next_leg = ranks == greatest(ca.vertsplit(ranks))
    return Cpg(hold, phase, counts, in_window, progress, (1 - phase) * gait.period_s, lift_off, next_leg)


def _hold_lift_off(
    g: Graph, last: LiftOffHold, static: Expr, due: Expr, safe: Expr, mid_step: Expr
) -> LiftOffHold:
    any_due = static * greatest(ca.vertsplit(due))
    unsafe = any_due * (1 - safe) * (1 - mid_step)
    ticks = ticks_while(unsafe, last.held_ticks)
    skipped = ticks > g.ticks(g.config.reflexes.abandon_s)
    held = ca.fmax(unsafe * (1 - skipped), any_due * mid_step)
    return LiftOffHold(held, where(any_due * (1 - held), skipped, last.abandoned) * static, ticks, skipped)


def _wrap(counts: Expr) -> Expr:
    return counts - CYCLE_COUNTS * ca.floor(counts / CYCLE_COUNTS)
