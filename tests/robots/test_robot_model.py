import numpy as np
import pinocchio
import pytest
from build_urdf import urdf_text

from bisam.core.errors import InputError
from bisam.robots.model import load_robot
from bisam.robots.symbolic import constant, evaluate


def test_the_urdf_is_what_its_script_writes(model):
    assert model.urdf_path.read_text() == urdf_text()


def test_bisam_has_its_known_dimensions(model):
    assert (len(model.joints), len(model.file.trunk)) == (21, 5)
    assert [len(leg.joints) for leg in model.legs] == [4] * 4
    assert model.mass_kg == pytest.approx(23)
    assert model.limits.torque_nm.max() <= 60
    assert model.limits.speed_rad_s.max() <= 6


def test_kinematics_and_com_agree_with_pinocchio(model):
    reference = pinocchio.buildModelFromUrdf(str(model.urdf_path), pinocchio.JointModelFreeFlyer())
    data, q = reference.createData(), pinocchio.neutral(reference)
    places = [reference.joints[reference.getJointId(joint)].idx_q for joint in model.joints]
    for angles in np.random.default_rng(0).uniform(model.limits.lower_rad, model.limits.upper_rad, (20, 21)):
        q[places] = angles
        pose = model.pose(constant(angles))
        assert evaluate(pose.com) == pytest.approx(pinocchio.centerOfMass(reference, data, q), abs=1e-9)
        pinocchio.framesForwardKinematics(reference, data, q)
        for link in model.tree.links:
            placement = data.oMf[reference.getFrameId(link)]
            assert evaluate(pose.position[link]) == pytest.approx(placement.translation, abs=1e-9)
            assert evaluate(pose.rotation[link]) == pytest.approx(placement.rotation, abs=1e-9)


def test_jacobians_match_finite_differences(model):
    angles = np.random.default_rng(1).uniform(model.limits.lower_rad, model.limits.upper_rad)
    for index, leg in enumerate(model.legs):
        nudges = 1e-6 * np.eye(21)[model.indices(leg.joints)]
        slopes = [
            (model.feet_at(angles + nudge) - model.feet_at(angles - nudge))[:, index] / 2e-6
            for nudge in nudges
        ]
        jacobian = evaluate(model.pose(constant(angles)).jacobian(leg.foot, leg.joints))
        assert jacobian == pytest.approx(np.transpose(slopes), abs=1e-7)


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("robot.toml", '"lf_knee"', '"lf_elbow"', "legs.lf.joints"),
        ("robot.toml", '"lf_foot"', '"paw"', "legs.lf.foot"),
        ("robot.toml", "0.7684", "9.0", "rest_pose puts lf_hip_pitch"),
        ("robot.toml", "radius_m", "radius", "did you mean radius_m"),
        ("bisam.urdf", '<mass value="3.4"', '<mass value="3,4"', "not a valid URDF"),
        ("bisam.urdf", '<parent link="chest"', '<parent link="pelvis"', "cycle"),
        ("bisam.urdf", "</robot>", "", "well-formed"),
    ],
)
def test_a_faulty_robot_is_refused_with_the_cause(model, tmp_path, name, old, new, message):
    robot_file, path = model.copy_to(tmp_path), tmp_path / name
    path.write_text(path.read_text().replace(old, new, 1))
    with pytest.raises(InputError, match=message):
        load_robot(robot_file)
