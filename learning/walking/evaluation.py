"""A walking policy beside the unlearned shifts, on the same sensor errors."""

from collections.abc import Callable
from statistics import fmean
from typing import Any

from ...controllers.runtime.controller import ControllerSpec
from ...controllers.runtime.recording import Recorder
from ...core.recording import Recording
from ...core.seeds import Stream, generator
from ...tasks.gait.config import WalkConfig
from ...tasks.gait.scoring import Scorer, seconds_to_score
from ...tasks.gait.walk import SimulatedWalk
from ..algorithms.protocol import Snapshot
from .config import WalkRun
from .policy import WalkingPolicy

_SCORED_CYCLES = 5
_EPISODES = 3
_COUNTS = {"toppled": "topples", "body_contact": "body_contacts", "fell": "falls", "fault": "faults"}


def scored_walk(
    config: WalkConfig,
    spec: ControllerSpec,
    episode: int,
    *sinks: Callable[[Recording], None],
    cycles: int = _SCORED_CYCLES,
) -> dict[str, Any]:
    """The measures of one walk, on sensor errors that training never draws."""
    scorer = Scorer(spec.model, config.world)
    with SimulatedWalk(config, spec, generator(config.world.seed, Stream.EVALUATION, episode)) as walk:
        recorder = Recorder(walk, scorer, *sinks)
        walk.run(seconds_to_score(config, cycles))
        recorder.flush()
    return scorer.result()


class WalkingAlgorithm:
    """The parts of an `Algorithm` that are the same for every walk."""

    def load(self, snapshot: Snapshot) -> WalkingPolicy:
        return WalkingPolicy(snapshot)

    def evaluate(self, config: WalkRun, policy: WalkingPolicy, episodes: int | None) -> dict[str, Any]:
        walk = config.walk
        walk.require_motion()
        spec = policy.controller(walk)
        specs = ({"learned": spec} if spec.is_learned else {}) | {
            each: spec.with_source(each) for each in ("model", "none")
        }
        return {
            name: _summary([scored_walk(walk, each, episode) for episode in range(episodes or _EPISODES)])
            for name, each in specs.items()
        }


def _summary(walks: list[dict[str, Any]]) -> dict[str, Any]:
    """The worst of each extreme and the mean of the rest. One walk without a measure leaves none."""
    summary: dict[str, Any] = {}
    for name in walks[0]:
        values = [walk[name] for walk in walks]
        if name not in _COUNTS:
            combine = min if name.startswith("min_") else max if name.startswith("max_") else fmean
            summary[name] = None if None in values else combine(values)
    counts = {plural: sum(bool(walk[name]) for walk in walks) for name, plural in _COUNTS.items()}
    return summary | counts | {"episodes": len(walks)}
