"""The tabular learners' parts, as `train`, `eval` and `load_policy` find them."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from ...envs.episodes import task_score
from ..protocol import Kind, Snapshot
from .config import TabularConfig
from .evaluation import evaluate
from .report import report
from .states import greedy, numbering_of
from .trainer import TabularTrainer


def _owns(policy: Snapshot, _: Mapping[str, Any]) -> bool:
    if "q" not in policy.arrays or "steps" not in policy.about:
        return False
    number = numbering_of(policy)
    return policy.arrays["q"].shape == (number.states, number.actions)


KIND = Kind(TabularConfig, TabularTrainer, greedy, evaluate, report, partial(task_score, greedy), (), _owns)
