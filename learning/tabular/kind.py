"""The tabular learners' parts, as `train`, `eval` and `load_policy` find them."""

from functools import partial

from ..episodes import task_score
from ..kinds import Kind
from .config import TabularConfig
from .evaluation import evaluate
from .report import report
from .states import greedy
from .trainer import TabularTrainer

KIND = Kind(TabularConfig, TabularTrainer, greedy, evaluate, report, partial(task_score, greedy))
