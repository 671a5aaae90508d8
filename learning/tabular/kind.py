"""The tabular learners' parts, as `train`, `eval` and `load_policy` find them."""

from ..kinds import Kind
from .config import TabularConfig
from .evaluation import evaluate
from .report import report
from .states import greedy
from .trainer import TabularTrainer

KIND = Kind(TabularConfig, TabularTrainer, greedy, evaluate, report)
