"""The batch's physics engine: the fields of one robot's bodies and ground, and one step of them."""

import math
from collections.abc import Sequence
from typing import Any

from ...robots.layout import XYZ, Field
from ...robots.model import RobotModel
from ...robots.robot_file import LEGS
from ...robots.symbolic import Expr, ca
from ..terrain import Ground
from ..world import WorldConfig
from .contacts import GROUND, GroundFeatures, Surface, body_loads, capsules_of, foot_loads
from .dynamics import BodyMotion, Load, Placed, accelerate, integrate, joint_stops, moving_bodies
from .lanes import Symbols

MOTION = ("position", "quaternion", "twist", "angles", "speeds")


def physics_fields(joints: Sequence[str]) -> list[Field]:
    """What `step_bodies` reads and writes. All vectors are along the world's axes."""
    return [
        Field("position", "m", "of the root link's origin", (XYZ,)),
        Field("quaternion", "", "root to world", (("x", "y", "z", "w"),)),
        Field("foot_force", "N", "of the ground on each foot", (LEGS, XYZ)),
        Field("body_contact", "", "1 while any link but a foot presses on the ground"),
        Field("twist", "rad/s, m/s", "of the root link", (("angular", "linear"), XYZ)),
        Field("angles", "rad", "of the joints", (joints,)),
        Field("speeds", "rad/s", "of the joints", (joints,)),
        Field("foot_load", "N", "along the normal of each foot's main contact", (LEGS,)),
        Field("mass_scale", "", "multiplies the URDF's masses"),
        Field("payload", "kg, m", "its mass, and its place in the root link's frame", (("mass", *XYZ),)),
        *GROUND,
    ]


def surface_under(state: Symbols, relief: GroundFeatures) -> Surface:
    """A robot's ground, from its fields."""
    return Surface({field.name: state[field.name] for field in GROUND}, relief, state["position"])


def step_bodies(
    model: RobotModel,
    relief: GroundFeatures,
    step_s: float,
    state: Symbols,
    torques_nm: Expr,
    rotor_inertias_kg_m2: Expr,
    push_n: Expr,
    push_nm: Expr = (0, 0, 0),
) -> dict[str, Expr]:
    """The fields after one step. The push acts on the root link's centre of mass."""
    bodies, surface = moving_bodies(model), surface_under(state, relief)
    motion = BodyMotion(*(ca.vec(state[name]) for name in MOTION))
    feet, others = [], []

    def loads_on(placed: list[Placed]) -> list[Load]:
        feet.extend(foot_loads(model, bodies, placed, surface, state["foot_load"], step_s))
        others.extend(body_loads(model, capsules_of(model, bodies), placed, surface, step_s))
        pushing = Load(0, placed[0].point(model.tree.links[model.tree.root].com_in_link), push_n)
        return [*(load for _, loads in feet for load in loads), *(load for _, load in others), pushing]

    stop_nm, stop_kg_m2 = joint_stops(model, motion, step_s)
    twist_rate, joint_accelerations, forces_n = accelerate(
        bodies,
        motion,
        torques_nm + stop_nm,
        rotor_inertias_kg_m2 + stop_kg_m2,
        loads_on,
        state["mass_scale"],
        (state["payload"][0], state["payload"][1:]),
        push_nm,
    )
    each = len(feet[0][1])
    on_feet = [forces_n[each * leg : each * (leg + 1)] for leg in range(4)]
    moved = integrate(motion, twist_rate, joint_accelerations, step_s)
    return dict(zip(MOTION, vars(moved).values(), strict=True)) | {
        "foot_force": ca.horzcat(*map(sum, on_feet)),
        "foot_load": ca.fmax(
            ca.vertcat(*(ca.dot(gap.normal, own[0]) for (gap, _), own in zip(feet, on_feet, strict=True))), 0
        ),
        "body_contact": ca.mmin(ca.vertcat(1, *(gap.distance_m for gap, _ in others))) < 0,
    }


def relief_of(grounds: Sequence[Ground]) -> GroundFeatures:
    """The features that any of them has."""
    return GroundFeatures(
        any(each.pitch_rad for each in grounds),
        any(each.heights is not None for each in grounds),
        any(each.blocks for each in grounds),
    )


def world_values(
    world: WorldConfig, ground: Ground, field_start: int = 0, field_scale: float = 1
) -> dict[str, Any]:
    """The fields that a world sets. Its ground's heights lie in the kernels' table from `field_start` on."""
    terrain, has_field = world.terrain, ground.heights is not None
    cells = 1 if ground.heights is None else len(ground.heights) - 1
    stairs = (
        (ground.first_riser_m, terrain.tread_m, terrain.height, terrain.stairs)
        if ground.blocks
        else (0, 1, 0, 1)
    )
    return {
        "mass_scale": world.physics.mass_scale,
        "payload": (world.payload.mass, *world.payload.position),
        "friction": terrain.friction,
        "slope": -math.tan(ground.pitch_rad),
        "floor": has_field * field_scale * ground.floor_m,
        "field": (field_start, cells, ground.grid_m, has_field * field_scale),
        "stairs": stairs,
    }
