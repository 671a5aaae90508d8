"""Cross-checks of the foot force sensors, which correct an offset and name a sensor that cannot be corrected.

Two things are known without trusting any one sensor. A foot in the air carries nothing. And the four forces add up to one
weight, at one place on the body, however it shifts. Readings that agree with both pass unchanged.
"""

from ..robots.layout import XY, XYZ
from ..robots.model import GRAVITY_M_S2
from ..robots.robot_file import LEGS
from ..robots.symbolic import Expr, ca, greatest, length, low_pass, shorten, where
from .estimation import Estimate
from .graph import Graph
from .modes import FOOT_FAULTS, Fault, Mode, is_in
from .posture import com_gain
from .reflexes import CLEAR_OF_GROUND, earliest_landing

_STEADY_S = {"crawl": 0.08, "trot": 0.033}  # of one reading in the air, before it counts as the sensor's zero
_TROT_CLEAR_OF_GROUND = 0.35  # of the swing
_FILTER_S = 0.06
_WEIGHING_S = 0.3
_JOLT_S = 0.035  # a touchdown upsets the total for no longer
_PERSISTENT_S = 0.12
_UNEXPLAINED_S = 0.6  # after this, a change that fits no foot is a load that someone added or took
_LEVEL_FILTER_S = 0.3
_WANDER_FILTER_S = 0.1
_EVIDENCE_CYCLES = 2  # of the crawl: the time constant with which corrections are forgotten
_PICKING_UP_S = 0.25
_NUMB_S = 0.75
_CALM_RAD = 0.1  # from the planned attitude; a body that tips has feet in the air

# Shares of the robot's weight.
_LEVEL_SLACK = 0.05
_MOST_OFFSET = 0.32  # at once; a drift may add up to more
_MOST_CORRECTED = 0.5
_SUSPECT = 0.05
_MOST_MISSING = 0.18  # more than an offset, and less than a standing foot's share
_LEAST_ON_THREE_FEET = 0.4
_MOST_LOAD = 2.0
_CARRYING = 0.15
_WHOLE = 0.85

_MOST_WANDER = 0.13  # of the height


def check_forces(g: Graph, estimate: Estimate) -> tuple[Expr, Expr]:
    """The fault that names a lying sensor, or 0. Also 1 while the crawl must keep still, to tell which sensor changed."""
    if not g.model.has_foot_forces:
        return 0, 0
    weight_n = g.model.mass_kg * GRAVITY_M_S2
    on = 1 - is_in(g.last("mode"), Mode.OFF)
    standing = is_in(g.last("mode"), Mode.STANDING, Mode.WALKING) * (1 - estimate.lifted)
    hanging, rezeroed, loaded_in_air = _zero_in_the_air(g, estimate, weight_n, on)
    weighing = standing * (1 - g.trotting) * (1 - estimate.on_shins)
    _cancel_level_error(g, estimate, weight_n, weighing)
    # In the air its zero is known, and a trim that the zero does not take over was no offset.
    hanging = ca.fmax(hanging, ca.fmax(estimate.lifted, estimate.on_shins))
    untrim_n = -hanging * g.last("force_trim", 4)
    trim_n, undecided, same_weight = _hold_the_total(
        g, estimate, untrim_n, weight_n, weighing * (1 - ca.mmax(rezeroed))
    )
    trim_n = where(hanging, untrim_n, trim_n)
    trimmed_n = on * (g.last("force_trim", 4) + trim_n)
    g.keep(
        "force_trim", trimmed_n, "N", "taken off each vertical force until the foot is next in the air", LEGS
    )

    # An offset is corrected once. A sensor that is stuck or wrongly scaled needs it again at every shift.
    corrected_n = low_pass(g.last("corrected", 4), 0, _EVIDENCE_CYCLES * g.config.gait.period_s, g.period_s)
    corrected_n = g.keep(
        "corrected",
        standing * (corrected_n + (1 - rezeroed) * ca.fabs(trim_n)),
        "N",
        "of recent trims, summed",
        LEGS,
    )

    lying = (
        (corrected_n > _MOST_CORRECTED * weight_n)
        + loaded_in_air
        + _numb(g, estimate, standing * g.trotting)
        + _absurd(g, estimate, weight_n, standing * (1 - g.trotting))
    )
    wanders = _wanders(g, estimate, same_weight, undecided)
    # A foot that has just needed correcting is the likeliest cause of that.
    lying += wanders * (corrected_n == ca.mmax(corrected_n)) * (corrected_n > _SUSPECT * weight_n)
    # If the other three feet are nearly bare too, the weight is in someone's hands.
    felt_n = ca.fabs(estimate.load + g.last("force_trim", 4))
    bare = (1 - g.trotting) * (ca.sum1(felt_n) - felt_n < _LEAST_ON_THREE_FEET * weight_n)
    doubt = ca.fmax(g.last("doubt_ticks", 4) - 1, bare * g.ticks(_PICKING_UP_S))
    grounded = g.keep("doubt_ticks", doubt, "ticks", "until a foot may be blamed again", LEGS) == 0
    lying *= grounded
    fault = where(wanders * ca.mmax(grounded), int(Fault.FOOT_CHANNELS), 0)
    for leg, kind in enumerate(FOOT_FAULTS):
        fault = where(lying[leg], int(kind), fault)
    return fault, undecided


def _zero_in_the_air(g: Graph, estimate: Estimate, weight_n: float, on: Expr) -> tuple[Expr, Expr, Expr]:
    """For each foot: whether it is steady in the air, whether its zero moved, and whether by more than an offset would."""
    contact_n, progress = g.config.estimation.contact_share * weight_n, g.last("swing_progress", 4)
    in_the_air = g.last("swing", 4) * (progress > g.by_gait(CLEAR_OF_GROUND, _TROT_CLEAR_OF_GROUND))
    in_the_air *= (progress <= earliest_landing(g)) * (1 - estimate.on_shins)
    mean_n = g.last("air_force", 3, 4)
    change_n = estimate.foot_sensor_n - mean_n
    ticks = in_the_air * (1 + g.last("air_ticks", 4) * (contact_n**2 > ca.sum1(change_n**2).T))
    mean_n += change_n / ca.repmat(ca.fmax(ticks, 1).T, 3, 1)
    size_n = ca.sqrt(ca.sum1(mean_n**2)).T
    steady = ticks >= g.ticks(g.by_gait(*_STEADY_S.values()))
    # A trotting foot is often still down for part of its swing, but then the others do not carry the whole weight.
    steady *= g.by_gait(1, ca.sum1(estimate.load) - estimate.load > _WHOLE * weight_n)
    off_zero = steady * (size_n > contact_n / 2)
    share = off_zero * g.by_gait(1, ca.fmin(contact_n / ca.fmax(size_n, 1e-6), 1))
    moved_n = mean_n * ca.repmat(share.T, 3, 1)
    g.keep("air_ticks", ticks, "ticks", "that a swinging foot's reading has been steady", LEGS)
    g.keep("air_force", mean_n - moved_n, "N", "the mean of those readings", LEGS, XYZ)
    zero_n = on * g.last("force_zero", 3, 4) + moved_n
    g.keep("force_zero", zero_n, "N", "what each foot's sensor reads in the air, in its own frame", LEGS, XYZ)
    return steady, off_zero, share * size_n > _MOST_OFFSET * weight_n


def _cancel_level_error(g: Graph, estimate: Estimate, weight_n: float, weighing: Expr) -> None:
    """Level forces that accelerate nothing would pass for a misplaced COM. It does not matter which foot reads them."""
    total_n = ca.sum2(estimate.force)
    lean = com_gain(g.model) * g.last("planned_acceleration", 2) / GRAVITY_M_S2
    spare_n = low_pass(g.last("spare_force", 2), total_n[:2] - total_n[2] * lean, _LEVEL_FILTER_S, g.period_s)
    spare_n = g.keep("spare_force", weighing * spare_n, "N", "level, beyond the planned acceleration's", XY)
    error_n = spare_n - shorten(spare_n, _LEVEL_SLACK * weight_n)
    g.keep("level_force_error", error_n, "N", "the part of that which noise and sway do not explain", XY)


def _hold_the_total(
    g: Graph, estimate: Estimate, untrim_n: Expr, weight_n: float, weighing: Expr
) -> tuple[Expr, Expr, Expr]:
    """A change of the total whose line of action runs through a foot is that sensor's error.

    Returns the trim for each foot, whether a change is still unexplained, and whether the usual total still holds.
    """
    # The ground's force leans as the body accelerates. The IMU says how far, since the level forces may be wrong too.
    lean = com_gain(g.model) * estimate.acceleration[:2] / GRAVITY_M_S2
    arms_m = estimate.feet[:2, :] - estimate.urdf_com[:2] + lean * g.config.gait.height_m
    levers = ca.vertcat(arms_m, ca.SX.ones(1, 4))  # from a force at each foot to its two moments and itself
    usual, parts = g.last("usual_weight", 3), (*XY, "total")
    change = low_pass(
        g.last("weight_change", 3), levers @ estimate.force[2, :].T - usual, _FILTER_S, g.period_s
    )
    weighed = g.count("weighing_ticks", weighing, "since it began to weigh itself") > g.ticks(_WEIGHING_S)
    changed = weighed * (ca.fabs(change[2]) > 0.8 * g.config.estimation.contact_share * weight_n)

    slack_m = _near_a_foot_m(g)
    fits = (slack_m * change[2]) ** 2 > ca.sum1((change[:2] - arms_m * change[2]) ** 2).T
    fitted = g.count(
        "fitted_ticks", changed * greatest(ca.vertsplit(fits)), "that a change has fitted a foot"
    )
    blamed = fitted >= g.ticks(_PERSISTENT_S)
    trim_n = blamed * fits * change[2]
    changed_ticks = g.count("changed_ticks", changed, "that the total has been off")
    unexplained = changed_ticks >= g.ticks(_UNEXPLAINED_S)
    afresh = greatest([blamed, unexplained, 1 - weighed])
    taken = change * ca.fmax(afresh, g.period_s / g.config.gait.period_s)
    g.keep(
        "usual_weight",
        usual + taken - levers @ trim_n,
        "Nm, N",
        "moments about the URDF's COM, and total",
        parts,
    )
    g.keep(
        "weight_change", change - taken - levers @ untrim_n, "Nm, N", "from `usual_weight`, filtered", parts
    )
    return trim_n, changed_ticks > g.ticks(_JOLT_S), 1 - afresh


def _near_a_foot_m(g: Graph) -> float:
    """Half the stance's width is the most that still tells a foot from its neighbour."""
    return 0.8 * abs(g.model.rest_feet[1]).min()


def _wanders(g: Graph, estimate: Estimate, same_weight: Expr, undecided: Expr) -> Expr:
    """Swapped feet keep their total, but the COM that they show moves about the body as it shifts."""
    shown_m = low_pass(g.last("shown_com", 2), estimate.shown_com_offset_m, _WANDER_FILTER_S, g.period_s)
    usual_m = where(
        same_weight, low_pass(g.last("usual_com", 2), shown_m, g.config.gait.period_s, g.period_s), shown_m
    )
    g.keep("shown_com", shown_m, "m", "the COM that the forces show, from the URDF's", XY)
    g.keep("usual_com", usual_m, "m", "the same, over a cycle", XY)
    far = length(shown_m - usual_m) > _MOST_WANDER * g.config.gait.height_m
    return g.count("wandered_ticks", far * (1 - undecided), "that the COM has been misplaced") >= g.ticks(
        _PERSISTENT_S
    )


def _absurd(g: Graph, estimate: Estimate, weight_n: float, weighing: Expr) -> Expr:
    """The ground cannot pull a standing foot down, and weight that no foot feels rests on the one that it points to."""
    missing_n, arms_m = weight_n - ca.sum1(estimate.load), estimate.feet[:2, :] - estimate.urdf_com[:2]
    misfits = ca.sum1((arms_m @ estimate.load + arms_m * missing_n) ** 2).T
    points_to = misfits < (_near_a_foot_m(g) * missing_n) ** 2
    dead = (missing_n > _MOST_MISSING * weight_n) * points_to * (1 - estimate.contact)
    dead *= 1 - estimate.on_shins
    absurd = ca.fmax(
        dead, (estimate.load < -_MOST_OFFSET * weight_n) + (estimate.load > _MOST_LOAD * weight_n)
    )
    ticks = weighing * (1 - g.last("swing", 4)) * absurd * (g.last("absurd_ticks", 4) + 1)
    return g.keep("absurd_ticks", ticks, "ticks", "with an impossible load", LEGS) > g.ticks(_PERSISTENT_S)


def _numb(g: Graph, estimate: Estimate, trotting: Expr) -> Expr:
    """A trot's forces swing too much to be summed. But a foot that the plan loads must feel it a fifth of the time."""
    planned = g.last("load_share", 4) > _CARRYING
    numb = where(estimate.contact, -4, ca.mmax(estimate.load) > _CARRYING * g.model.mass_kg * GRAVITY_M_S2)
    phantom = (g.last("air_ticks", 4) > 0) * estimate.contact
    calm = length(estimate.attitude - g.last("planned_attitude", 2)) < _CALM_RAD
    ticks = trotting * ca.fmax(g.last("numb_ticks", 4) + ca.fmin(planned * numb + 3 * phantom, 3 * calm), 0)
    return g.keep(
        "numb_ticks", ticks, "ticks", "without the planned load, less four times those with it", LEGS
    ) > g.ticks(_NUMB_S)
