"""report.png of a learned shift: how it learned, and its walk beside that of `none`, or of `--init`."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ....controllers.polygons import ANTICLOCKWISE
from ....controllers.runtime.controller import ControllerSpec
from ....core.arrays import Array
from ....core.recording import Recording
from ....robots.robot_file import LEGS
from ....tasks.gait.scoring import stability
from ...analysis.figures import figure
from ...walking.evaluation import scored_walk
from ...walking.policy import controller_of
from ..protocol import Snapshot
from .actor_critic import CrawlConfig

_LEG_COLOURS = ("C0", "C1", "C2", "C4")


def report(config: CrawlConfig, policy: Snapshot, metrics: Mapping[str, Array], path: Path) -> dict[str, Any]:
    """Draws the report, and returns the figures from before and after learning."""
    spec = controller_of(config, policy)
    first = policy.arrays.get("first_actor")
    # An untrained actor would have its lift-offs held, so it does not walk as `none` does.
    before, origin, label = (
        (spec.with_source("none"), "none", "none (no shift)")
        if first is None
        else (replace(spec, actors={config.command.gait: first}), "--init", "--init (before this run)")
    )
    specs = {label: before, "learned": spec}
    draw = _trot_report if config.command.gait == "trot" else _crawl_report
    return {"before": origin} | draw(config, specs, metrics, path)


def _crawl_report(
    config: CrawlConfig, specs: dict[str, ControllerSpec], metrics: Mapping[str, Array], path: Path
) -> dict[str, Any]:
    cycles, results = {}, {}
    for name, spec in specs.items():
        blocks: list[Recording] = []
        results[name] = scored_walk(config.walk, spec, 0, blocks.append, cycles=2)
        cycles[name] = Recording.joined(blocks).where(
            slice(-round(config.walk.commanded_gait.period_s / spec.period_s), None)
        )

    with figure(path, "LL;BA;MF", "Learning the centre-of-mass shift", (13, 11)) as axes:
        _learning_curve(axes["L"], metrics)
        axes["A"].sharex(axes["B"])
        axes["A"].sharey(axes["B"])
        for letter, name in zip("BA", specs, strict=True):
            score = results[name]["score"]
            _triangles(
                axes[letter],
                cycles[name],
                f"{name}: " + ("too few steps to score" if score is None else f"score {score:.2f}"),
            )
        _margins(axes["M"], cycles)
        _footfalls(axes["F"], cycles["learned"])
    before, after = results.values()
    return {"score_before": before["score"], "score": after["score"], "vx_m_s": after["vx_m_s"]}


def _trot_report(
    config: CrawlConfig, specs: dict[str, ControllerSpec], metrics: Mapping[str, Array], path: Path
) -> dict[str, Any]:
    results, walks = [], []
    with figure(path, "LL;TT;SF", "Learning the trot's shift", (13, 10)) as axes:
        axes["L"].plot(metrics["walk_s"], metrics["tipping_rate"])
        axes["L"].set(
            title="RMS roll and pitch rates while learning", xlabel="time walked (s)", ylabel="rad/s", ylim=0
        )
        for (name, spec), colour in zip(specs.items(), ("C3", "C2"), strict=True):
            blocks: list[Recording] = []
            results.append(scored_walk(config.walk, spec, 0, blocks.append, cycles=10))
            walks.append(walk := Recording.joined(blocks))
            axes["T"].plot(
                walk["time"], np.degrees(walk["true.tilt"]), color=colour, linewidth=0.8, label=name
            )
        walk = walks[-1]
        axes["T"].set(title="True tilt", xlabel="time (s)", ylabel="degrees", ylim=0)
        axes["S"].plot(walk["time"], 1000 * walk.field("shift"), label=["forwards", "to the left"])
        axes["S"].set(title="The learned shift", xlabel="time (s)", ylabel="mm")
        for letter in "TS":
            axes[letter].legend()
        _footfalls(
            axes["F"],
            walk.where(
                slice(
                    -round(2 * config.walk.commanded_gait.period_s / specs["learned"].period_s),
                    None,
                )
            ),
        )
    before, after = results
    return {
        "rms_tilt_deg_before": before["rms_tilt_deg"],
        "rms_tilt_deg": after["rms_tilt_deg"],
        "vx_m_s": after["vx_m_s"],
    }


def _learning_curve(axes: Any, metrics: Mapping[str, Array]) -> None:
    axes.plot(metrics["walk_s"], metrics["margin_ratio"], label="as the robot measures it")
    axes.plot(metrics["walk_s"], metrics["true_ratio"], label="true (the worst moment of each swing)")
    axes.plot(metrics["walk_s"], metrics["exploration"], "--", color="0.6", label="exploration")
    axes.set(
        title="Margin ratio in each gait cycle; 1 is the geometric limit",
        xlabel="time walked (s)",
        ylabel="margin ratio",
    )
    axes.set_ylim(min(0, axes.get_ylim()[0]), 1)
    axes.legend(loc="upper left", ncols=3, frameon=False)


def _triangles(axes: Any, cycle: Recording, title: str) -> None:
    com, feet = cycle.field("true.com"), cycle.field("true.foot", 4, 3)
    origin = com[:, :2].mean(axis=0)
    axes.plot(*(com[:, :2] - origin).T, color="black", linewidth=1, label="COM")
    for leg, flags in enumerate(cycle.field("swing").T):
        if len(rows := np.flatnonzero(flags)):
            corners = feet[rows[0], [other for other in ANTICLOCKWISE if other != leg], :2] - origin
            axes.fill(*corners.T, facecolor=(_LEG_COLOURS[leg], 0.08), edgecolor=_LEG_COLOURS[leg])
            axes.plot(
                *(com[rows, :2] - origin).T,
                "o",
                color=_LEG_COLOURS[leg],
                markersize=5,
                label=f"{LEGS[leg]} swings",
            )
    axes.set(title=title, xlabel="x (m)", ylabel="y (m)", aspect="equal")
    axes.margins(y=0.25)
    axes.legend(loc="upper center", ncols=5, fontsize=8, frameon=False, columnspacing=0.8, handletextpad=0.2)


def _margins(axes: Any, cycles: Mapping[str, Recording]) -> None:
    for (name, cycle), colour in zip(cycles.items(), ("C3", "C2"), strict=True):
        feet = cycle.field("true.foot", 4, 3)
        com = cycle.field("true.com")
        time_s = cycle["time"] - cycle["time"][0]
        by_leg = np.column_stack([stability(feet, com, leg)[0] for leg in range(4)])
        ssm_mm = 1000 * (by_leg * cycle.field("stepping_leg")).sum(axis=1)
        axes.plot(time_s, ssm_mm, color=colour, linewidth=0.8, alpha=0.6)
        axes.plot(
            time_s,
            np.where(cycle.field("swing").any(axis=1), ssm_mm, np.nan),
            color=colour,
            linewidth=4,
            label=name,
        )
    axes.axhline(0, color="black", linewidth=0.8)
    axes.set(
        title="Margin in the coming triangle; thick while the leg swings",
        xlabel="time in the cycle (s)",
        ylabel="SSM (mm)",
    )
    axes.legend(loc="lower right")


def _footfalls(axes: Any, cycle: Recording) -> None:
    time_s = cycle["time"] - cycle["time"][0]
    for leg, flags in enumerate(cycle.field("swing").T):
        axes.fill_between(time_s, leg - 0.3, leg + 0.3, where=flags == 0, color=_LEG_COLOURS[leg])
    axes.set(title="Footfalls after learning; filled while the foot stands", xlabel="time in the cycle (s)")
    axes.set_yticks(range(4), LEGS)
    axes.invert_yaxis()
