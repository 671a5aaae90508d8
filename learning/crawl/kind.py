"""The crawl's parts, as `train`, `eval` and `load_policy` find them."""

from ...controllers.config import ControllerConfig
from ..kinds import Kind
from .config import CrawlConfig
from .evaluation import evaluate
from .policy import greedy
from .report import report
from .trainer import CrawlTrainer

KIND = Kind(
    CrawlConfig,
    CrawlTrainer,
    greedy,
    evaluate,
    report,
    ("robot", "learner", "command", *ControllerConfig.model_fields),
)
