"""`bisam train --explain`: tabular learning, one update at a time."""

import sys
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.errors import InputError
from ..learning.algorithms.protocol import Trainer
from ..learning.algorithms.tabular.trainer import TabularTrainer
from .output import messages, say

_MOST_ENTRIES = 100_000
_MOST_SHOWN = 3
_UNATTENDED_STEPS = 1000


def explain(trainer: Trainer) -> None:
    """On a terminal it waits for Enter after each step. Otherwise it prints the first thousand."""
    if not isinstance(trainer, TabularTrainer) or "train_return" not in trainer.columns:
        raise InputError(
            "--explain shows the steps of a tabular learner, such as `bisam train mitchell --explain`"
        )
    if trainer.number.states * trainer.number.actions > _MOST_ENTRIES:
        raise InputError(f"--explain follows tables of at most {_MOST_ENTRIES} entries")
    names = getattr(trainer.env.unwrapped, "action_names", range(trainer.number.actions))
    attended, shown = sys.stdin.isatty(), 0
    say(
        "Enter takes a step; c and Enter finishes the training."
        if attended
        else f"The first {_UNATTENDED_STEPS} steps:"
    )

    def observe(
        observation: Any, state: int, action: int, reward: float, error: float, before: Array
    ) -> None:
        nonlocal shown
        after, shown = trainer.shown_table(), shown + 1
        changed = sorted(np.argwhere(after != before).tolist(), key=lambda pair: pair != [state, action])
        is_q = after.shape[1] == len(names)
        changes = [
            (f"Q({observation if s == state else s}, {names[a]})" if is_q else f"V({s})")
            + f" {before[s, a]:.4g} -> {after[s, a]:.4g}"
            for s, a in changed[:_MOST_SHOWN]
        ] + [f"and {len(changed) - _MOST_SHOWN} more"] * (len(changed) > _MOST_SHOWN)
        line = f"s {observation!s:>3}  a {names[action]!s:6}  r {reward:<6g}  TD error {error:<+9.4g}  "
        line += ", ".join(changes) or "no change"
        messages.print(line, end=" " if attended else "\n", soft_wrap=True)
        if sys.stdin.readline() != "\n" if attended else shown == _UNATTENDED_STEPS:
            trainer.observer = None

    trainer.observer = observe
