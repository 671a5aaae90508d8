"""The actor-critic that learns the centre-of-mass shift of the crawl or the trot, as an `Algorithm`."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ....controllers.actor import ACTORS, idle_actor
from ....core.arrays import Array
from ...walking.evaluation import WalkingAlgorithm, scored_walk
from ...walking.policy import POLICY_KEYS, UNLEARNED, WalkingPolicy, actors_of
from ..protocol import Act, Algorithm, Score, Snapshot, Trainer
from .actor_critic import CrawlConfig
from .report import report
from .trainer import CrawlTrainer


class ComShift(WalkingAlgorithm):
    config = CrawlConfig
    policy_keys: tuple[str, ...] = ("learner", *POLICY_KEYS)

    def trainer(self, config: CrawlConfig, start: Snapshot | None) -> Trainer:
        return CrawlTrainer(config, start)

    def owns(self, snapshot: Snapshot, table: Mapping[str, Any]) -> bool:
        """A run always has an actor for the gait that it commands."""
        actors, command = actors_of(snapshot), table.get("command")
        gait = command.get("gait") if isinstance(command, dict) else None
        return (
            "source" in snapshot.about
            and bool(actors)
            and all(actor.ndim == 2 and len(actor) == 2 for actor in actors.values())
            and all(each in actors for each in ACTORS if each == gait)
        )

    def adopt(self, config: CrawlConfig, act: Act | None) -> WalkingPolicy:
        idle = Snapshot({ACTORS[config.command.gait]: idle_actor()}, {"source": "learned"})
        return WalkingPolicy(idle if act else UNLEARNED, act)

    def report(
        self, config: CrawlConfig, snapshot: Snapshot, metrics: Mapping[str, Array], path: Path
    ) -> dict[str, Any]:
        return report(config, snapshot, metrics, path)

    def score(self, config: CrawlConfig, policy: WalkingPolicy) -> Score:
        gait, result = config.command.gait, scored_walk(config.walk, policy.controller(config.walk), 0)
        measure = "score" if gait == "crawl" else "rms_tilt_deg"
        failed = result["fell"] or result["fault"] or result[measure] is None
        return Score(gait, measure, math.nan if failed else result[measure], lower_is_better=gait == "trot")


ALGORITHM: Algorithm[CrawlConfig, WalkingPolicy] = ComShift()
