"""A table's greedy policy beside the optimal one, a random one and the task's own baseline."""

from contextlib import closing
from typing import Any

import numpy as np

from ...analysis.intervals import half_interval
from ...envs.config import Act, age_world, random_actions
from ...envs.episodes import episode_measures, summarise
from ...envs.spaces import require_fit
from ..protocol import Snapshot
from .config import TabularConfig
from .exact import known_model
from .states import greedy, numbering_of

_EPISODES = 1000


def evaluate(config: TabularConfig, policy: Snapshot, episodes: int | None) -> dict[str, Any]:
    """`exact_value` is the discounted value of the start, worked out from the model; the rest is measured."""
    number, discount = numbering_of(policy), config.learner.discount
    with closing(config.open_env()) as env:
        require_fit(policy.about, env)
        age_world(env, policy.about["steps"])
        contestants: dict[str, Act] = {"learned": greedy(policy)}
        results: dict[str, dict[str, Any]] = {}
        if model := known_model(env, number):
            best = model.as_table(model.optimal_q(discount), number.states)
            contestants["optimal"] = greedy(Snapshot({"q": best}, policy.about))
            results = {
                name: {"exact_value": model.start_value(q, discount)}
                for name, q in (("learned", policy.arrays["q"]), ("optimal", best))
            }
            evenly = np.full(model.rewards.shape, 1 / number.actions)
            results["random"] = {"exact_value": float(model.starts @ model.values_under(evenly, discount))}
        if env.has_wrapper_attr("baseline"):
            contestants["baseline"] = env.get_wrapper_attr("baseline")
        contestants["random"] = random_actions(env, config.seed)
        measures = {
            name: episode_measures(config, env, act, episodes or _EPISODES)
            for name, act in contestants.items()
        }
    results = {name: results.get(name, {}) | summarise(each) for name, each in measures.items()}
    if "baseline" in measures:  # on the same episodes, so their luck cancels
        gains = np.subtract(measures["learned"]["return"], measures["baseline"]["return"])
        results["learned"] |= {"gain_over_baseline": float(gains.mean()), "gain_ci95": half_interval(gains)}
    return results
