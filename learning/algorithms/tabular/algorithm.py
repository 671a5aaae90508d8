"""The tabular learners as an `Algorithm`. A table is scored beside the optimal policy, where the model is known."""

from collections.abc import Mapping
from contextlib import closing
from typing import Any

import numpy as np

from ...analysis.intervals import half_interval
from ...envs.episodes import EnvAlgorithm, episode_measures, random_actions, summarise
from ...envs.policy import EnvPolicy
from ...envs.spaces import spaces_to_json
from ..protocol import Act, Algorithm, Snapshot, Trainer
from .config import TabularConfig
from .exact import known_model
from .report import report
from .states import Numbering, TablePolicy, numbering_of
from .trainer import TabularTrainer


class Tabular(EnvAlgorithm):
    config = TabularConfig
    usual_episodes = 1000
    report = staticmethod(report)

    def trainer(self, config: TabularConfig, start: Snapshot | None) -> Trainer:
        return TabularTrainer(config, start)

    def owns(self, snapshot: Snapshot, table: Mapping[str, Any]) -> bool:
        if "q" not in snapshot.arrays or "steps" not in snapshot.about:
            return False
        number = numbering_of(snapshot)
        return snapshot.arrays["q"].shape == (number.states, number.actions)

    def load(self, snapshot: Snapshot) -> EnvPolicy:
        return TablePolicy(snapshot)

    def evaluate(self, config: TabularConfig, policy: EnvPolicy, episodes: int | None) -> dict[str, Any]:
        """`exact_value` is the discounted value of the start, worked out from the model; the rest is measured."""
        discount = config.learner.discount
        with closing(config.open_env()) as env:
            policy.prepare(env)
            number = Numbering(env.observation_space, env.action_space)
            contestants: dict[str, Act] = {"learned": policy.act}
            exact: dict[str, float] = {}
            if model := known_model(env, number):
                best = model.as_table(model.optimal_q(discount), number.states)
                spaces = spaces_to_json(env.observation_space, env.action_space)
                contestants["optimal"] = TablePolicy(Snapshot({"q": best}, spaces)).act
                if isinstance(policy, TablePolicy):
                    exact["learned"] = model.start_value(policy.q, discount)
                exact["optimal"] = model.start_value(best, discount)
                evenly = np.full(model.rewards.shape, 1 / number.actions)
                exact["random"] = float(model.starts @ model.values_under(evenly, discount))
            if env.has_wrapper_attr("baseline"):
                contestants["baseline"] = env.get_wrapper_attr("baseline")
            contestants["random"] = random_actions(env, config.seed)
            episodes = episodes or self.usual_episodes
            measures = {
                name: episode_measures(config, env, act, episodes) for name, act in contestants.items()
            }
        results = {name: {"exact_value": value} for name, value in exact.items()}
        results = {name: results.get(name, {}) | summarise(each) for name, each in measures.items()}
        if "baseline" in measures:  # on the same episodes, so their luck cancels
            gains = np.subtract(measures["learned"]["return"], measures["baseline"]["return"])
            results["learned"] |= {
                "gain_over_baseline": float(gains.mean()),
                "gain_ci95": half_interval(gains),
            }
        return results


ALGORITHM: Algorithm[TabularConfig, EnvPolicy] = Tabular()
