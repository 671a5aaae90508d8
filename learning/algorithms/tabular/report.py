"""report.png of a tabular run: its learning curve, and its table beside the exact one."""

from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from random import Random
from typing import Any

import numpy as np

from ....core.arrays import Array
from ....core.seeds import Stream
from ....tasks.reference.grid import MOVES
from ...analysis.figures import figure
from ...envs.config import Env, age_world, play
from ...envs.episodes import score_episodes
from ..protocol import Snapshot
from .config import TabularConfig
from .exact import known_model
from .states import TablePolicy, numbering_of
from .temporal_difference import Sarsa

_EPISODES = 200
_DETOUR_SHARE = 0.5
_CURVES = {
    "rms_error": "RMS error of the values",
    "greedy_value": "Exact value of the greedy policy",
    "train_return": "Return of an episode while exploring",
}


def first_episode_values(config: TabularConfig, env: Env, optimal: Array) -> list[Array]:
    """SARSA's table after a single episode, first without eligibility traces and then with them."""
    rng, (states, actions) = Random(config.seed), optimal.shape

    def with_detours(state: int) -> int:
        return rng.randrange(actions) if rng.random() < _DETOUR_SHARE else int(optimal[state].argmax())

    start = config.start_episode(env, Stream.EVALUATION, 0)
    steps, tables = list(play(env, with_detours, start)), []
    path = [start, *(step.observation for step in steps)]
    next_actions = [*(step.action for step in steps[1:]), 0]
    for trace_decay in (0.0, config.learner.trace_decay):
        changes = {"trace_decay": trace_decay, "initial_value": 0.0, "rate_halving": 0.0}
        learner = Sarsa(config.learner.model_copy(update=changes), states, actions, rng)
        for state, step, next_action in zip(path, steps, next_actions, strict=False):
            next_state = None if step.terminated else step.observation
            learner.learn(state, step.action, step.reward, next_state, next_action)
        learner.end_episode()
        tables.append(np.array(learner.q))
    return tables


def report(
    config: TabularConfig, snapshot: Snapshot, metrics: Mapping[str, Array], path: Path
) -> dict[str, Any]:
    """Draws a run's learning curve and table, and returns its headline figures."""
    q, discount, number = snapshot.arrays["q"], config.learner.discount, numbering_of(snapshot)
    with closing(config.open_env()) as env:
        age_world(env, snapshot.about["steps"])
        model, grid = known_model(env, number), _grid_of(env.unwrapped)
        optimal = model.as_table(model.optimal_q(discount), number.states) if model else None
        if model and number.actions == 1:
            result = model.measure(q, discount)
        elif model and optimal is not None:
            result = {
                "exact_value": model.start_value(q, discount),
                "optimal_value": model.start_value(optimal, discount),
            }
        else:
            result = {"return": score_episodes(config, env, TablePolicy(snapshot).act, _EPISODES)["return"]}
        traced = bool(grid and config.learner.algorithm == "sarsa" and config.learner.trace_decay)
        is_blackjack = optimal is not None and number.sizes == [32, 11, 2]
        mosaic = ("LL;AB" if grid or is_blackjack else "L;A") + ";CD" * traced
        title = f"{config.learner.algorithm} on {config.env}"
        with figure(path, mosaic, title, (13, 13 if traced else 10)) as axes:
            _learning_curve(axes["L"], metrics, result.get("optimal_value"))
            if grid and optimal is not None:
                _draw_grid(axes["A"], grid, q, "Learned values and policy")
                _draw_grid(axes["B"], grid, optimal, "Exact, for the optimal policy")
                if traced:
                    plain, with_traces = first_episode_values(config, env, optimal)
                    _draw_grid(
                        axes["C"], grid, plain, "After one episode of one-step SARSA", only_changed=True
                    )
                    title = f"After the same episode with lambda = {config.learner.trace_decay:g}"
                    _draw_grid(axes["D"], grid, with_traces, title, only_changed=True)
            elif is_blackjack and optimal is not None:
                _draw_strategy(axes["A"], q, optimal, "Learned; ! differs")
                _draw_strategy(axes["B"], optimal, optimal, "Optimal")
            else:
                _draw_values(axes["A"], q, optimal, model.observed[model.visited] if model else None)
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


_MOST_LABELLED_CELLS = 200
_CENTRED = {"ha": "center", "va": "center"}
_COLOURS = {"#": "#3c4250", "G": "#22a34a", "X": "#d83a3a"}


def _grid_of(task: Any) -> tuple[list[str], tuple[tuple[int, int], ...]] | None:
    """The map and each action's move, for our grids and for Gymnasium's lake and cliff."""
    name = type(task).__name__
    if name == "GridWorld":
        return [row.replace(task.walls[1], "#") for row in task.rows], MOVES
    if name == "FrozenLakeEnv":
        return [b"".join(row).decode().replace("H", "X") for row in task.desc], MOVES[::-1]
    if name == "CliffWalkingEnv":
        return ["." * 12] * 3 + ["S" + "X" * 10 + "G"], MOVES
    return None


def _draw_grid(
    axes: Any, grid: tuple[list[str], Any], q: Array, title: str, only_changed: bool = False
) -> None:
    rows, moves = grid
    symbols = np.array([list(row) for row in rows])
    values, free = q.max(axis=1).reshape(symbols.shape), ~np.isin(symbols, list(_COLOURS))
    axes.imshow(np.where(free, values, np.nan), cmap="YlOrBr", alpha=0.55)
    for (row, column), symbol in np.ndenumerate(symbols):
        actions = q[row * symbols.shape[1] + column]
        if symbol in _COLOURS:
            corners = np.array([(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)]) + (column, row)
            axes.fill(*corners.T, color=_COLOURS[symbol], linewidth=0)
        elif symbols.size <= 5 * _MOST_LABELLED_CELLS and (np.ptp(actions) or not only_changed):
            if np.ptp(actions):
                down, right = 0.2 * np.array(moves[actions.argmax()])
                tip, tail = (column + right, row - 0.12 + down), (column - right, row - 0.12 - down)
                axes.annotate("", tip, tail, arrowprops={"arrowstyle": "->", "shrinkA": 0, "shrinkB": 0})
            if symbols.size <= _MOST_LABELLED_CELLS:
                size = min(13, 75 / symbols.shape[1])
                axes.text(column, row + 0.32, f"{values[row, column]:.3g}", fontsize=size, **_CENTRED)
    axes.set(title=title, xticks=[], yticks=[])


def _draw_strategy(axes: Any, q: Array, optimal: Array, title: str) -> None:
    """Blackjack's chart. A cell that differs from the optimum is marked."""
    hands = [(total, 0) for total in range(11, 22)] + [(total, 1) for total in range(13, 22)]
    hits, best = (
        np.array([table.argmax(axis=1).reshape(32, 11, 2)[total, 1:, soft] for total, soft in hands])
        for table in (q, optimal)
    )
    axes.imshow(hits, cmap="coolwarm", vmin=-0.8, vmax=1.8, aspect="auto")
    for (row, column), hit in np.ndenumerate(hits):
        wrong = hit != best[row, column]
        weight = "bold" if wrong else "normal"
        axes.text(column, row, "SH"[hit] + "!" * int(wrong), fontsize=9, weight=weight, **_CENTRED)
    axes.set_xticks(range(10), ["A", *range(2, 11)])
    axes.set_yticks(range(len(hands)), [f"{'soft' if soft else 'hard'} {total}" for total, soft in hands])
    axes.set(title=f"{title} (S stick, H hit)", xlabel="the dealer's card")
    axes.grid(False)


def _draw_values(axes: Any, q: Array, optimal: Array | None, states: Array | None) -> None:
    if optimal is None:
        axes.hist(q.max(axis=1)[q.any(axis=1)], 50)
        axes.set(title="Learned values of the states that it has met", xlabel="value", ylabel="states")
        return
    axes.plot(states, optimal.max(axis=1)[states], "-", color="0.6", label="exact")
    axes.plot(states, q.max(axis=1)[states], ".", label="learned")
    axes.set(title="The value of each state", xlabel="state", ylabel="value")
    axes.legend()
