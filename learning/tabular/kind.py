"""The tabular learners' parts, as `train`, `eval` and `load_policy` find them."""

from ..environments import task_score
from ..kinds import Kind, Score, Snapshot
from .config import TabularConfig
from .evaluation import evaluate
from .report import report
from .states import greedy
from .trainer import TabularTrainer


def score(config: TabularConfig, policy: Snapshot) -> Score:
    return task_score(config, policy, greedy(policy))


KIND = Kind(TabularConfig, TabularTrainer, greedy, evaluate, report, score)
