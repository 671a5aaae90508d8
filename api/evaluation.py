"""Scoring a policy beside its baselines."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..controllers.config import Command
from ..core.errors import InputError
from ..core.messages import log
from ..core.outputs import check_force, check_picture_name
from ..learning.walking.evaluation import RUNS, plot_suite, score_suite
from ..learning.walking.policy import WalkingPolicy
from .arguments import PathLike, Settings, changes_of, check_count, open_task


@dataclass(frozen=True)
class Evaluation:
    """`measures` are by contestant, and for the scorecard by course first."""

    measures: dict[str, Any]
    plot: Path | None = None


def evaluate(
    policy: Any,
    config: PathLike | None = None,
    *,
    episodes: int | None = None,
    suite: bool = False,
    out: PathLike | None = None,
    settings: Settings = None,
    seed: int | None = None,
    force: bool = False,
) -> Evaluation:
    """Scores a stored policy, or any function under a `config`. `suite` walks the scorecard, and `out` plots that."""
    if policy is None:
        raise InputError("give a policy to evaluate")
    check_count("episodes", episodes)
    algorithm, checked, typed = open_task(
        config, policy, changes_of(settings, seed), "suite" if suite else "eval"
    )
    if out and not suite:
        raise InputError("--out names the plot of --suite, and has no effect without it")
    check_force(force, "--out", out)
    if not suite:
        return Evaluation(algorithm.evaluate(checked, typed, episodes))
    name = os.fspath(policy) if isinstance(policy, str | os.PathLike) else "this policy"
    if not isinstance(typed, WalkingPolicy):
        raise InputError(f"--suite walks courses, and {name} is not a walking policy")
    if out:
        check_picture_name(Path(out), force)
    runs, engine = episodes or RUNS, checked.world.physics.engine
    log.info(f"Walking each course {runs} times in {engine}; --episodes and --engine change that.")
    # Each course has its own command, so the policy's need not suit the settings.
    card = score_suite(checked.walk.replaced(command=Command(vx=0, gait=checked.command.gait)), typed, runs)
    if out:
        plot_suite(card, f"{name} in {engine}, {runs} runs a course", Path(out))
    return Evaluation(card, Path(out) if out else None)
