"""DQN and DDPG, with or without hindsight, as an `Algorithm`. Only training needs torch."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ....core.arrays import Array
from ....core.network import holds_network
from ...analysis.figures import figure
from ...envs.episodes import EnvAlgorithm, mean_measures
from ...envs.network_policy import NetworkPolicy
from ...envs.policy import EnvPolicy
from ..protocol import Algorithm, Snapshot, Trainer
from .config import DeepConfig

_REPORT_EPISODES = 50


class OffPolicy(EnvAlgorithm):
    config = DeepConfig
    policy_keys: tuple[str, ...] = ("robot", "network", "her")
    usual_episodes = 200

    def trainer(self, config: DeepConfig, start: Snapshot | None) -> Trainer:
        from .trainer import DeepTrainer

        return DeepTrainer(config, start)

    def report(
        self, config: DeepConfig, snapshot: Snapshot, metrics: Mapping[str, Array], path: Path
    ) -> dict[str, Any]:
        scores = [name for name in ("success", "return") if f"test_{name}" in metrics]
        title = config.env + f" with robot = {Path(config.robot).name}" * bool(config.robot)
        with figure(path, "ABC"[: len(scores) + 1], title, (5 * len(scores) + 5, 4.5)) as axes:
            for each, name in zip(axes.values(), [*scores, "value_loss"], strict=True):
                curves = {"without exploration": f"test_{name}", "while exploring": f"train_{name}", "": name}
                for label, column in curves.items():
                    if column in metrics:
                        known = np.isfinite(metrics[column])
                        each.plot(metrics["steps"][known], metrics[column][known], ".-", label=label)
                each.set(title=name.replace("_", " "), xlabel="steps")
                if name == "success":
                    each.set_ylim(-0.03, 1.03)
            axes["A"].legend()
        result = mean_measures(config, self.load(snapshot), _REPORT_EPISODES)
        return {name: result[name] for name in ("success", "return") if name in result}

    def owns(self, snapshot: Snapshot, table: Mapping[str, Any]) -> bool:
        about = snapshot.about
        if "has_goals" not in about or not holds_network(snapshot.arrays):
            return False
        # A policy of the first release does not name its kind.
        return about.get("kind", table["kind"]) == table["kind"] and (
            about["has_goals"] or table["kind"] != "her"
        )

    def load(self, snapshot: Snapshot) -> EnvPolicy:
        return NetworkPolicy(snapshot)


ALGORITHM: Algorithm[DeepConfig, EnvPolicy] = OffPolicy()
