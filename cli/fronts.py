"""What the commands do differently for each kind of config."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from ..learning.algorithms.protocol import RunConfig, Snapshot
from ..learning.policies import StoredPolicy
from .options import Viewing

Interrupted = Callable[[], bool]


@dataclass(frozen=True)
class Front:
    # Each takes the config first. The policy is None where the user named none.
    simulate: Callable[[Any, Snapshot | None, Viewing, Interrupted], dict[str, Any]]
    replay: Callable[[Any, Path, Viewing, Interrupted], dict[str, Any]]
    watch_training: Callable[[ExitStack, Any, Any, Interrupted], None]
    export: Callable[[Any, StoredPolicy, Path, Path | None], None]  # to a folder, with a calibration file


def front_of(config: RunConfig) -> Front:
    return import_module(f".{config.front}.front", __package__).FRONT
