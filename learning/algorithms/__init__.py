"""The learning algorithms, one folder each. `protocol.py` says what they have in common."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

from ...core.errors import InputError
from .protocol import Algorithm

# A config's `kind`, and the module that holds its `ALGORITHM`. They load on demand, since some need torch or Numba.
KINDS = {
    "crawl": ".com_shift.algorithm",
    "her": ".off_policy.algorithm",
    "deep": ".off_policy.algorithm",
    "gait-ppo": ".ppo.residual",
    "locomotion": ".locomotion.algorithm",
    "ppo": ".ppo.algorithm",
    "tabular": ".tabular.algorithm",
    "backgammon": ".td_gammon.algorithm",
    "elevator": ".elevator.algorithm",
}


def algorithm_of(table: Mapping[str, Any]) -> Algorithm[Any, Any]:
    """The one that a config's `kind` names. A config that names none is a crawl."""
    name = table.get("kind", "crawl")
    if not isinstance(name, str) or name not in KINDS:
        raise InputError(f"kind = {name!r}: must be one of {', '.join(KINDS)}")
    if name == "gait-ppo" and table.get("env", "bisam/Walk-v0") != "bisam/Walk-v0":
        name = "ppo"
    return import_module(KINDS[name], __name__).ALGORITHM
