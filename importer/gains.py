"""An imported robot's servo gains: its owner's, or else a guess as soft as real servos are."""

from collections.abc import Sequence
from statistics import mode
from typing import Any

from ..core.errors import InputError
from .bodies import Hinge

_FULL_TORQUE_RAD = 0.25  # the error at which a typical servo gives all its torque
_RESPONSE_TIME_S = 0.03
_RESPONSE_RANGE_S = (0.001, 1)
_MOST_TORQUE_SHARE = 1.5  # of the weight on a leg's length; an effort above that is a placeholder


def servo_gains(
    hinges: Sequence[Hinge],
    stiffness_nm_per_rad: float | None,
    damping_nm_s_per_rad: float | None,
    weight_moment_nm: float,
    notes: list[str],
) -> dict[str, Any]:
    """Keys of the robot file's `servos`. `weight_moment_nm` is the robot's weight times a leg's length."""
    by_joint = {}
    for hinge in hinges:
        torque_nm = min(hinge.torque_nm, _MOST_TORQUE_SHARE * weight_moment_nm)
        stiffness = stiffness_nm_per_rad or float(f"{torque_nm / _FULL_TORQUE_RAD:.3g}")
        response_s = _RESPONSE_TIME_S if damping_nm_s_per_rad is None else damping_nm_s_per_rad / stiffness
        least_s, most_s = _RESPONSE_RANGE_S
        if not least_s <= response_s <= most_s:
            raise InputError(
                f"--damping {damping_nm_s_per_rad:g}: with a stiffness of {stiffness:g} Nm/rad it must be "
                f"from {least_s * stiffness:g} to {most_s * stiffness:g} Nm s/rad"
            )
        by_joint[hinge.name] = (
            ("stiffness_nm_per_rad", stiffness),
            ("response_time_s", float(f"{response_s:.9g}")),
        )
    usual, guesses = mode(by_joint.values()), {}
    if stiffness_nm_per_rad is None:
        guesses["stiffness"] = f"full torque at {_FULL_TORQUE_RAD} rad"
    if damping_nm_s_per_rad is None:
        guesses["damping"] = f"{_RESPONSE_TIME_S} s times the stiffness"
    notes += [
        f"The servos' {gain} is a guess: {rule}. The controller counts on it, so import again with --{gain}."
        for gain, rule in guesses.items()
    ]
    own = {name: dict(each for each in gains if each not in usual) for name, gains in by_joint.items()}
    return dict(usual) | {
        "guessed": list(guesses),
        "joints": {name: keys for name, keys in own.items() if keys},
    }
