"""A real robot's recording over a simulated one."""

from pathlib import Path

import numpy as np

from ...controllers.modes import Mode
from ...controllers.runtime.recording import Recorder
from ...core.recording import Recording
from ...core.seeds import Stream, generator
from ...hardware.bundle import Deployment
from ...learning.analysis.figures import figure
from ...robots.model import RobotModel
from ...robots.robot_file import LEGS
from ...tasks.gait.config import WalkConfig
from ...tasks.gait.walk import SimulatedWalk


def simulate_like(real: Recording, deployed: Deployment[WalkConfig]) -> Recording:
    """From the same start, and under the same commands at the same moments."""
    config = deployed.config.replaced(start="lying" if real["risen"][0] < 0.5 else "standing")
    blocks: list[Recording] = []
    with SimulatedWalk(config, deployed.spec, generator(config.world.seed, Stream.SIMULATION)) as walk:
        recorder = Recorder(walk, blocks.append)
        # The first move after power-on takes as long as the real robot's limp pose made it.
        for command in real.field("command")[np.argmax(real["mode"] > Mode.ALIGNING) :]:
            walk.controller.command[:] = command
            walk.tick()
        recorder.flush()
    return Recording.joined(blocks)


def plot_over(real: Recording, simulated: Recording, model: RobotModel, path: Path) -> dict[str, float]:
    """The two are lined up at their first lift-offs, or else where they rise. Returns the RMS differences."""
    marks = [each.field("swing").any(axis=1) for each in (real, simulated)]
    if not all(map(np.any, marks)):
        marks = [each["mode"] > Mode.ALIGNING for each in (real, simulated)]
    simulated_s = simulated["time"] + real["time"][marks[0].argmax()] - simulated["time"][marks[1].argmax()]
    panels = {
        **{
            letter: (f"{name} joints (rad)", [f"q.{joint}" for joint in leg.joints])
            for letter, name, leg in zip("ABCD", LEGS, model.legs, strict=True)
        },
        **{
            letter: (f"{name} vertical force (N)", [f"force.{name}.z"])
            for letter, name in zip("EFGH", LEGS, strict=True)
        },
        "I": ("attitude (rad)", ["attitude.roll", "attitude.pitch"]),
        "J": ("margin and shift (m)", ["margin", "shift.x", "shift.y"]),
    }
    with figure(
        path, "AE;BF;CG;DH;IJ", "Real (thin, dark) over simulated (wide, pale)", (16, 12), sharex=True
    ) as axes:
        for letter, (title, columns) in panels.items():
            for index, column in enumerate(columns):
                axes[letter].plot(simulated_s, simulated[column], color=f"C{index}", linewidth=3.5, alpha=0.3)
                axes[letter].plot(
                    real["time"],
                    real[column],
                    color=f"C{index}",
                    linewidth=0.8,
                    label=column.replace("$", r"\$"),
                )
            axes[letter].set_title(title, fontsize=10)
            axes[letter].legend(loc="upper right", ncols=4, fontsize=7)
        for letter in "IJ":
            axes[letter].set_xlabel("time (s)")

    def rms(columns: list[str]) -> float:
        gaps = np.ravel(
            [
                real[column] - np.interp(real["time"], simulated_s, simulated[column], np.nan, np.nan)
                for column in columns
            ]
        )
        return float(np.sqrt(np.nanmean(gaps**2)))

    return {
        "joints_rms_rad": rms([f"q.{joint}" for joint in model.joints]),
        "forces_rms_n": rms([f"force.{leg}.z" for leg in LEGS]),
        "attitude_rms_rad": rms(panels["I"][1]),
    }
