"""`bisam eval --suite`."""

from pathlib import Path
from typing import Any

from ...learning.algorithms.protocol import Snapshot
from ...learning.walking.config import WalkRun
from ...learning.walking.scorecard import RUNS, SHARES, measures_of, plot_suite, score_suite
from ..output import messages, print_json, print_table, say

_HEADINGS = {
    "body_contact": "touched",
    "fell": "falls",
    "distance_m": "distance m",
    "speed_error_m_s": "speed err m/s",
    "turn_error_rad_s": "turn err rad/s",
    "rms_tilt_deg": "tilt deg",
    "min_ssm_m": "margin m",
    "slip_m_s": "slip m/s",
    "cost_of_transport": "CoT",
}


def show_scorecard(
    name: str, config: WalkRun, policy: Snapshot, runs: int | None, plot: Path, as_json: bool
) -> None:
    runs = runs or RUNS
    say(f"Walking each course {runs} times in {config.physics.engine}; --episodes and --engine change that.")
    with messages.status("walking") as status:
        card = score_suite(
            config, policy, runs, on_course_done=lambda course: status.update(f"done: {course}")
        )
    plot_suite(card, f"{name} in {config.physics.engine}, {runs} runs a course", plot)
    if as_json:
        print_json({"courses": card, "plot": str(plot)})
        return
    measures = measures_of(card)
    rows = (
        [course * (index == 0), contestant, *(_cell(row, measure) for measure in measures)]
        for course, by_name in card.items()
        for index, (contestant, row) in enumerate(by_name.items())
    )
    print_table(["", "", *(_HEADINGS.get(measure, measure) for measure in measures)], rows, numbers=True)
    say(f"Means and 95% intervals. The plot is {plot}")


def _cell(row: dict[str, Any], measure: str) -> str:
    mean, (low, high) = row[measure], row[f"{measure}_ci95"]
    if measure in SHARES:
        return f"{mean * row['runs']:.0f}/{row['runs']}" + f" ({low:.0%}-{high:.0%})" * (measure == "toppled")
    digits = 3 if abs(mean) < 0.2 else 2
    return f"{mean:.{digits}f}±{high - mean:.{digits}f}".replace("±nan", "").replace("nan", "-")
