"""A table of values, drawn as its task's own shape."""

from typing import Any

import numpy as np

from ....core.arrays import Array
from ....tasks.reference.maps import MOVES

_MOST_LABELLED_CELLS = 200
_COLOURS = {"#": "#3c4250", "G": "#22a34a", "X": "#d83a3a"}


def grid_of(task: Any) -> tuple[list[str], tuple[tuple[int, int], ...]] | None:
    """The map and each action's move, for our grids and for Gymnasium's lake and cliff."""
    name = type(task).__name__
    if name == "GridWorld":
        return [row.replace(task.walls[1], "#") for row in task.rows], MOVES
    if name == "FrozenLakeEnv":
        return [b"".join(row).decode().replace("H", "X") for row in task.desc], MOVES[::-1]
    if name == "CliffWalkingEnv":
        return ["." * 12] * 3 + ["S" + "X" * 10 + "G"], MOVES
    return None


def draw_grid(
    axes: Any, grid: tuple[list[str], Any], q: Array, title: str, only_changed: bool = False
) -> None:
    rows, moves = grid
    symbols = np.array([list(row) for row in rows])
    values, free = q.max(axis=1).reshape(symbols.shape), ~np.isin(symbols, list(_COLOURS))
    axes.imshow(np.where(free, values, np.nan), cmap="YlOrBr", alpha=0.55)
    for (row, column), symbol in np.ndenumerate(symbols):
        actions = q[row * symbols.shape[1] + column]
        if symbol in _COLOURS:
            axes.fill(
                column + np.array([-0.5, 0.5, 0.5, -0.5]),
                row + np.array([-0.5, -0.5, 0.5, 0.5]),
                color=_COLOURS[symbol],
                linewidth=0,
            )
        elif symbols.size <= 5 * _MOST_LABELLED_CELLS and (np.ptp(actions) or not only_changed):
            if np.ptp(actions):
                down, right = 0.2 * np.array(moves[actions.argmax()])
                axes.annotate(
                    "",
                    (column + right, row - 0.12 + down),
                    (column - right, row - 0.12 - down),
                    arrowprops={"arrowstyle": "->", "shrinkA": 0, "shrinkB": 0},
                )
            if symbols.size <= _MOST_LABELLED_CELLS:
                axes.text(
                    column,
                    row + 0.32,
                    f"{values[row, column]:.3g}",
                    ha="center",
                    va="center",
                    fontsize=min(13, 75 / symbols.shape[1]),
                )
    axes.set(title=title, xticks=[], yticks=[])


def draw_strategy(axes: Any, q: Array, optimal: Array, title: str) -> None:
    """Blackjack's chart. A cell that differs from the optimum is marked."""
    hands = [(total, 0) for total in range(11, 22)] + [(total, 1) for total in range(13, 22)]
    hits, best = (
        np.array([table.argmax(axis=1).reshape(32, 11, 2)[total, 1:, soft] for total, soft in hands])
        for table in (q, optimal)
    )
    axes.imshow(hits, cmap="coolwarm", vmin=-0.8, vmax=1.8, aspect="auto")
    for (row, column), hit in np.ndenumerate(hits):
        wrong = hit != best[row, column]
        axes.text(
            column,
            row,
            "SH"[hit] + "!" * int(wrong),
            ha="center",
            va="center",
            fontsize=9,
            weight="bold" if wrong else "normal",
        )
    axes.set_xticks(range(10), ["A", *range(2, 11)])
    axes.set_yticks(range(len(hands)), [f"{'soft' if soft else 'hard'} {total}" for total, soft in hands])
    axes.set(title=f"{title} (S stick, H hit)", xlabel="the dealer's card")
    axes.grid(False)


def draw_values(axes: Any, q: Array, optimal: Array | None, states: Array | None) -> None:
    if optimal is None:
        axes.hist(q.max(axis=1)[q.any(axis=1)], 50)
        axes.set(title="Learned values of the states that it has met", xlabel="value", ylabel="states")
        return
    axes.plot(states, optimal.max(axis=1)[states], "-", color="0.6", label="exact")
    axes.plot(states, q.max(axis=1)[states], ".", label="learned")
    axes.set(title="The value of each state", xlabel="state", ylabel="value")
    axes.legend()
