"""report.png of a tabular run: its learning curve, and its table beside the exact one."""

from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from random import Random
from typing import Any

import numpy as np

from ....core.arrays import Array
from ....core.seeds import Stream
from ...analysis.figures import figure
from ...envs.config import Env, age_world, play
from ...envs.episodes import score_episodes
from ..protocol import Snapshot
from .config import TabularConfig
from .exact import known_model
from .many_steps import Sarsa
from .pictures import draw_grid, draw_strategy, draw_values, grid_of
from .states import TablePolicy, numbering_of

_EPISODES = 200
_DETOUR_SHARE = 0.5
_CURVES = {
    "rms_error": "RMS error of the values",
    "greedy_value": "Exact value of the greedy policy",
    "train_return": "Return of an episode while exploring",
}


def first_episode_values(config: TabularConfig, env: Env, optimal: Array) -> list[Array]:
    """The tables after one and the same episode from zero, without and with traces."""
    rng, (states, actions) = Random(config.seed), optimal.shape
    path = [config.start_episode(env, Stream.EVALUATION, 0)]
    steps = list(
        play(
            env,
            lambda state: (
                rng.randrange(actions) if rng.random() < _DETOUR_SHARE else int(optimal[state].argmax())
            ),
            path[0],
        )
    )
    path += [step.observation for step in steps]
    tables = []
    for trace_decay in (0.0, config.learner.trace_decay):
        learner = Sarsa(
            config.learner.model_copy(
                update={"trace_decay": trace_decay, "initial_value": 0.0, "rate_halving": 0.0}
            ),
            states,
            actions,
            rng,
        )
        for state, step, next_action in zip(
            path, steps, [*(step.action for step in steps[1:]), 0], strict=False
        ):
            learner.learn(
                state, step.action, step.reward, None if step.terminated else step.observation, next_action
            )
        learner.end_episode()
        tables.append(np.array(learner.q))
    return tables


def report(
    config: TabularConfig, policy: Snapshot, metrics: Mapping[str, Array], path: Path
) -> dict[str, Any]:
    q, discount, number = policy.arrays["q"], config.learner.discount, numbering_of(policy)
    with closing(config.open_env()) as env:
        age_world(env, policy.about["steps"])
        model, grid = known_model(env, number), grid_of(env.unwrapped)
        optimal = model.as_table(model.optimal_q(discount), number.states) if model else None
        if model and number.actions == 1:
            result = model.measure(q, discount)
        elif model and optimal is not None:
            result = {
                "exact_value": model.start_value(q, discount),
                "optimal_value": model.start_value(optimal, discount),
            }
        else:
            result = {"return": score_episodes(config, env, TablePolicy(policy).act, _EPISODES)["return"]}
        traced = bool(grid and config.learner.algorithm == "sarsa" and config.learner.trace_decay)
        is_blackjack = optimal is not None and number.sizes == [32, 11, 2]
        mosaic = ("LL;AB" if grid or is_blackjack else "L;A") + ";CD" * traced
        with figure(
            path, mosaic, f"{config.learner.algorithm} on {config.env}", (13, 13 if traced else 10)
        ) as axes:
            _learning_curve(axes["L"], metrics, result.get("optimal_value"))
            if grid and optimal is not None:
                draw_grid(axes["A"], grid, q, "Learned values and policy")
                draw_grid(axes["B"], grid, optimal, "Exact, for the optimal policy")
                titles = (
                    "After one episode of one-step SARSA",
                    f"After the same episode with lambda = {config.learner.trace_decay:g}",
                )
                for letter, table, title in zip(
                    "CD", first_episode_values(config, env, optimal) if traced else (), titles, strict=False
                ):
                    draw_grid(axes[letter], grid, table, title, only_changed=True)
            elif is_blackjack and optimal is not None:
                draw_strategy(axes["A"], q, optimal, "Learned; ! differs")
                draw_strategy(axes["B"], optimal, optimal, "Optimal")
            else:
                draw_values(axes["A"], q, optimal, model.observed[model.visited] if model else None)
    return result


def _learning_curve(axes: Any, metrics: Mapping[str, Array], optimal_value: float | None) -> None:
    column = next(name for name in _CURVES if name in metrics)
    known = np.isfinite(metrics[column])
    axes.plot(metrics["steps"][known], metrics[column][known], ".-", label="learned")
    axes.set(xlabel="steps", title=_CURVES[column])
    if optimal_value is not None:
        axes.axhline(optimal_value, color="0.5", linestyle="--", label="optimal, at the end")
        axes.legend(loc="lower right")
        # A policy that never ends would flatten the rest.
        floor = optimal_value - 3 * max(abs(optimal_value), 0.1)
        if known.any() and metrics[column][known].min() < floor:
            axes.set_ylim(floor, optimal_value + 0.1 * (optimal_value - floor))
