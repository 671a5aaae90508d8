"""The scorecard: a policy beside the unlearned controller, on the same runs of each course."""

from collections.abc import Callable, Collection
from concurrent.futures import Executor, Future
from pathlib import Path
from string import ascii_uppercase
from typing import Any

import numpy as np

from ...core.messages import status
from ...core.processes import worker_pool
from ...core.seeds import Stream, generator
from ...tasks.gait.config import WalkConfig
from ...tasks.gait.courses import COURSES, on_course, run_course
from ..analysis.figures import figure
from ..analysis.intervals import half_interval, share_interval
from .policy import UNLEARNED, WalkingPolicy

RUNS = 20
SHARES = ("toppled", "body_contact", "fell", "passed")
Scorecard = dict[str, dict[str, dict[str, Any]]]  # by course, contestant and measure


def course_run(config: WalkConfig, policy: WalkingPolicy, course: str, run: int) -> dict[str, Any]:
    spec, courses = policy.controller(config), COURSES[config.command.gait]
    seed = int(
        generator(config.world.seed, Stream.EVALUATION, list(courses).index(course), run).integers(2**63)
    )
    return run_course(on_course(config, spec.model, courses[course], seed), spec)


def course_runs(
    pool: Executor, config: WalkConfig, policy: WalkingPolicy, course: str, runs: int
) -> list[Future[dict[str, Any]]]:
    """A caller's own function stays in this process, since it may hold what cannot be copied to another."""
    submit = _run_here if policy.agent else pool.submit
    return [submit(course_run, config, policy, course, run) for run in range(runs)]


def _run_here(function: Callable[..., Any], *arguments: Any) -> Future[Any]:
    future: Future[Any] = Future()
    future.set_result(function(*arguments))
    return future


def score_suite(
    config: WalkConfig,
    policy: WalkingPolicy,
    runs: int,
    only: Collection[str] = (),
) -> Scorecard:
    learned = {"learned": policy} if policy.controller(config).is_learned else {}
    contestants = learned | {"unlearned": WalkingPolicy(UNLEARNED) if learned else policy}
    card: Scorecard = {}
    with worker_pool() as pool:
        jobs = {
            course: {
                name: course_runs(pool, config, each, course, runs) for name, each in contestants.items()
            }
            for course in COURSES[config.command.gait]
            if course in only or not only
        }
        for course, by_name in jobs.items():
            card[course] = {name: _summary([job.result() for job in each]) for name, each in by_name.items()}
            status(f"done: {course}")
    return card


def _summary(runs: list[dict[str, Any]]) -> dict[str, Any]:
    """Each measure's mean, and under `<measure>_ci95` the two ends of its interval."""
    summary: dict[str, Any] = {"runs": len(runs)}
    for name in (name for name in runs[0] if name != "fault"):
        values = [run[name] for run in runs if run[name] is not None]
        mean = summary[name] = float(np.mean(values)) if values else np.nan
        half = half_interval(values)
        summary[f"{name}_ci95"] = (
            share_interval(sum(values), len(values)) if name in SHARES else [mean - half, mean + half]
        )
    return summary


def measures_of(card: Scorecard) -> list[str]:
    rows = [row for by_name in card.values() for row in by_name.values()]
    return [
        name for name in rows[0] if f"{name}_ci95" in rows[0] and any(np.isfinite(row[name]) for row in rows)
    ]


def plot_suite(card: Scorecard, title: str, path: Path) -> None:
    measures, places = measures_of(card), np.arange(len(card))
    size = (2 * len(measures) + 2, 0.45 * len(card) + 1.6)
    with figure(
        path, ascii_uppercase[: len(measures)], f"{title}: means and 95% intervals", size, sharey=True
    ) as panels:
        for axes, measure in zip(panels.values(), measures, strict=True):
            for index, name in enumerate(next(iter(card.values()))):
                rows = [by_name[name] for by_name in card.values()]
                means = np.array([row[measure] for row in rows])
                ends = np.array([row[f"{measure}_ci95"] for row in rows])
                colour = "C0" if name == "learned" else "0.55"
                axes.errorbar(
                    means,
                    places + 0.3 * index - 0.15,
                    xerr=abs(ends.T - means),
                    fmt="o",
                    color=colour,
                    label=name,
                )
            axes.set_title(measure, fontsize=10)
            axes.set_xlim(left=min(0, axes.get_xlim()[0]))
        panels["A"].set_yticks(places, card)
        panels["A"].invert_yaxis()
        panels["A"].figure.legend(
            *panels["A"].get_legend_handles_labels(), loc="outside lower center", ncols=2
        )
