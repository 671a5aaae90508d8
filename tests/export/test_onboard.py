"""The on-board example, driving a simulated robot."""

import ctypes
import shutil
from contextlib import closing

import numpy as np
import pytest
from rigs import deployed

from bisam.controllers.modes import Mode
from bisam.controllers.program import COMMAND
from bisam.export.c_source import write_sources
from bisam.export.compiled import CONTROLLER_SOURCES, load_library
from bisam.simulation.robot import SimulatedRobot

pytestmark = [
    pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler"),
    pytest.mark.xdist_group("onboard"),
]
BOARD = """
#include "board.h"
bisam_raw readings;
float sent[BISAM_JOINT_COUNT + 1];
int board_read_sensors(bisam_raw *raw) { *raw = readings; return 1; }
void board_write_servos(const float counts[BISAM_JOINT_COUNT], uint32_t powered) {
    for (int n = 0; n < BISAM_JOINT_COUNT; n++) sent[n] = counts[n];
    sent[BISAM_JOINT_COUNT] = powered != 0;
}
"""


@pytest.fixture(scope="module")
def firmware(soft_dog, tmp_path_factory):
    folder = tmp_path_factory.mktemp("onboard")
    dog = deployed(settings={"robot": str(soft_dog), "physics.engine": "mujoco", "start": "lying"})
    write_sources(folder, dog.spec, dog.conversion(), calibrated=True)
    (folder / "example/board.c").write_text(BOARD)
    return dog, load_library(folder, [*CONTROLLER_SOURCES, "example/onboard.c", "example/board.c"])


@pytest.mark.parametrize("gait", ["crawl", "trot"])
def test_it_walks_while_commands_arrive_and_stands_once_they_cease(firmware, gait):
    dog, library = firmware
    model, signals, wiring = dog.spec.model, dog.spec.program.signals, dog.conversion()

    def floats(name, count):
        return np.ctypeslib.as_array((ctypes.c_float * count).in_dll(library, name))

    command, output = floats("onboard_command", len(COMMAND)), floats("onboard_output", 12 + len(signals))
    readings, sent = floats("readings", 35), floats("sent", 13)
    library.onboard_start()
    command[:] = 0
    command[COMMAND["stand"]], command[COMMAND["trot"]] = 1, gait == "trot"
    speed_m_s, tilts = getattr(model.file.speeds, gait), []

    with closing(SimulatedRobot(model, dog.config.world, 120, np.random.default_rng(0))) as robot:

        def run(seconds, remote_is_on):
            """The mode and the speed that the controller is told, on each tick."""
            seen = []
            for tick in range(120 * seconds):
                if remote_is_on and tick % 48 == 0:  # the same command, every 0.4 s
                    command[COMMAND["velocity"]] = speed_m_s, 0, 0
                readings[:] = wiring.simulated_raw(robot.read())
                library.onboard_tick()
                robot.write(wiring.simulated_angles(sent[:12]), bool(sent[12]))
                robot.wait()
                tilts.append(robot.truth[robot.truth_layout["true.tilt"]][0])
                seen.append((output[12 + signals.index("mode")], command[0]))
            return np.transpose(seen)

        modes, speeds = run(8, remote_is_on=True)
        assert modes[-1] == Mode.WALKING
        assert speeds == pytest.approx(speed_m_s, rel=1e-4)
        modes, speeds = run(10, remote_is_on=False)
        assert not speeds[60:].any()
        assert modes[-1] == Mode.STANDING
        assert run(2, remote_is_on=True)[0][-1] == Mode.WALKING
    assert np.degrees(max(tilts)) < 6
