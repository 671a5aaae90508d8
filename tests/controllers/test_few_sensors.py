"""A hobby robot with only an IMU and PWM servos."""

import shutil

import numpy as np
import pytest
from helpers import bisam, bisam_json, config_and_spec, trained
from quadrupeds import HOBBY_FLAGS, Quadruped
from rigs import deployed, link_rig

from bisam.controllers.runtime.controller import Controller
from bisam.core.errors import InputError
from bisam.learning.walking.evaluation import scored_walk
from bisam.learning.walking.policy import controller_of


def test_the_controller_ignores_the_sensors_that_a_robot_lacks(hobby):
    config, spec = config_and_spec("model", {"robot": str(hobby)})
    layout, rng, targets = spec.program.sensors, np.random.default_rng(0), []
    imu = rng.normal(0, 1e-3, (800, len(layout))) * [name.startswith("imu") for name in layout.columns]
    for junk in (0, np.nan):
        controller, readings = Controller(spec), imu.copy()
        readings[:, layout["q"]] = readings[:, layout["foot_sensor"]] = junk
        controller.walk(config.command)
        targets.append(np.array([controller.step(row)[0].copy() for row in readings]))
    assert np.array_equal(*targets)
    assert targets[0][0] == pytest.approx(spec.model.lying_pose, abs=0.003)
    assert controller.mode.name == "WALKING"
    with pytest.raises(InputError, match="it starts lying"):
        config_and_spec("model", {"robot": str(hobby), "start": "standing"})


def test_the_simulators_forces_teach_a_robot_without_any_about_its_payload(hobby):
    settings = {
        "robot": str(hobby),
        "physics.engine": "mujoco",
        "payload.mass": 0.25,
        "payload.position": [0.07, 0.03, 0.02],
    }
    config, policy, _ = trained("crawl", settings | {"steps": 1500})
    spec = controller_of(config, policy)
    learned, model = (
        scored_walk(config.walk, each, 0)["score"] for each in (spec, spec.with_source("model"))
    )
    assert learned > model


def test_three_commands_take_a_hobby_robot_to_a_bundle_and_its_run_can_move(tmp_path):
    Quadruped().write(tmp_path / "dog.urdf")
    result = bisam_json(
        "import", "dog.urdf", "--out", "dog.toml", "--picture", "dog.png", *HOBBY_FLAGS, cwd=tmp_path
    )
    assert result["legs"]["rh"]["foot"] == "rh_toe"
    assert (tmp_path / "dog.png").stat().st_size > 20_000
    assert (
        "may hold your edits"
        in bisam("import", "dog.urdf", "--out", "dog.toml", status=2, cwd=tmp_path).stderr
    )
    trained_run = bisam_json(
        "train",
        "crawl",
        "--set",
        "robot=dog.toml",
        "--engine",
        "mujoco",
        "--set",
        "steps=600",
        "--out",
        "run",
        cwd=tmp_path,
    )
    assert trained_run["score"] > 0.45 > trained_run["score_before"]
    shutil.rmtree(tmp_path / "dog_model")
    shutil.move(tmp_path / "run", tmp_path / "moved")
    bisam("export", "moved", "--out", "bundle", cwd=tmp_path)
    assert "rest on a guess** of the stiffness and the damping" in (tmp_path / "bundle/README.md").read_text()
    assert "#define BISAM_HAS_ENCODERS 0" in (tmp_path / "bundle/src/bisam.h").read_text()
    assert (
        "needs foot force sensors"
        in bisam(
            "train", "crawl", "--init", "bundle", "--port", tmp_path / "none", status=2, cwd=tmp_path
        ).stderr
    )


def test_a_policy_on_another_robot_takes_that_robots_defaults(hobby):
    config, spec = config_and_spec("crawl", {"robot": str(hobby), "gait.duty": 0.9})
    assert (config.walk.controller.gait.height_m, config.walk.controller.gait.duty, config.world.start) == (
        spec.model.file.defaults["gait"]["height_m"],
        0.9,
        "lying",
    )
    assert config.command.vx == spec.model.file.speeds.crawl


def test_without_encoders_the_firmware_powers_on_in_the_lying_pose(hobby):
    with link_rig(deployed(settings={"robot": str(hobby), "physics.engine": "mujoco"})) as rig:
        firmware, lying = rig.emulator.firmware, rig.walk.controller.spec.model.lying_pose
        while not firmware.powered:
            rig.walk.tick()
        assert firmware.targets == pytest.approx(lying, abs=0.01)
        rig.walk.run(5)
        assert rig.walk.controller.mode.name == "WALKING"
