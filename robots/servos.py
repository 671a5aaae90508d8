"""Each joint's drive, from the robot file and the URDF together."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from .robot_file import Servos
from .symbolic import Expr
from .urdf.tree import Tree


@dataclass(frozen=True)
class JointServos:
    """Each field has an entry for every driven joint: numbers, or symbols that stand for them."""

    stiffness_nm_per_rad: Expr
    damping_nm_s_per_rad: Expr
    delay_s: Expr
    armature_kg_m2: Expr
    dry_friction_nm: Expr
    viscous_friction_nm_s_per_rad: Expr
    released_friction_nm: Expr
    full_torque_speed_share: Expr
    update_rate_hz: Expr
    dead_band_rad: Expr
    backlash_rad: Expr
    max_torque_nm: Expr
    max_speed_rad_s: Expr

    def released(self) -> Self:
        """The same drives without power."""
        none = 0 * self.max_torque_nm
        return replace(
            self,
            stiffness_nm_per_rad=none,
            damping_nm_s_per_rad=none,
            max_torque_nm=none,
            dry_friction_nm=np.fmax(self.dry_friction_nm, self.released_friction_nm),
        )


def joint_servos(servos: Servos, tree: Tree) -> JointServos:
    """Combines the robot file's servo settings with the URDF's limits and friction, for every driven joint."""
    rows = []
    for joint in tree.driven_joints:
        row = servos.of_joint(joint.name).model_dump()
        row["damping_nm_s_per_rad"] = float(f"{row.pop('response_time_s') * row['stiffness_nm_per_rad']:.6g}")
        row["dry_friction_nm"] += joint.friction_nm
        row["viscous_friction_nm_s_per_rad"] += joint.damping_nm_s_per_rad
        rows.append(row | {"max_torque_nm": joint.torque_nm, "max_speed_rad_s": joint.speed_rad_s})
    return JointServos(**{name: np.array([row[name] for row in rows]) for name in rows[0]})
