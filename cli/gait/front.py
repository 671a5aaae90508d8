"""The commands' way to a walking robot."""

from ...deploy.bundle import export_bundle
from ..fronts import Front
from .simulate import replay, simulate
from .watching import watch_training

FRONT = Front(simulate, replay, watch_training, export_bundle)
