"""The jobs of a sweep: every combination of the varied keys, on every seed."""

import hashlib
import json
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

from ...core.errors import InputError
from ...core.keys import dotted_keys
from ...sim_configs import parse_value

MAX_JOBS = 1000
_MAX_NAME = 80


@dataclass(frozen=True)
class Job:
    label: str  # of its combination
    changes: dict[str, Any]

    @property
    def folder(self) -> str:
        """A label may hold anything, so a digest keeps the names of two labels apart."""
        name = re.sub(r"[^a-z0-9=.,_-]+", "_", self.label.replace(" ", ",").lower())[:_MAX_NAME]
        digest = f"_{hashlib.sha256(self.label.encode()).hexdigest()[:6]}" * (
            name != self.label.replace(" ", ",")
        )
        return f"{name}{digest}/seed-{self.changes['seed']}"


def parse_variations(texts: Sequence[str]) -> dict[str, list[Any]]:
    """The values to try for each key, from texts such as `learner.rate=0.1,0.5`."""
    varied: dict[str, list[Any]] = {}
    for text in texts:
        key, _, listed = (part.strip() for part in text.partition("="))
        values = parse_value(f"[{listed}]")
        if not isinstance(values, list):  # bare words
            values = [parse_value(word.strip()) for word in listed.split(",")]
        if not key or not values or "" in values:
            raise InputError(f"--vary {text}: write key=a,b,c, such as learner.actor_rate=0.02,0.04")
        if key in varied:
            raise InputError(f"--vary {text}: the key is given twice")
        varied[key] = values
    return varied


def as_text(value: Any) -> str:
    """A value as it would be typed after --set."""
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"), default=str)


def jobs_of(
    changes: Mapping[str, Any], varied: Mapping[str, list[Any]], first_seed: int, seeds: int
) -> list[Job]:
    """A job for each combination and seed, seed by seed, so that a sweep that is cut short has tried them all."""
    if "seed" in varied:
        raise InputError("--vary seed: use --seeds for how many, and --seed for the first")
    for key, values in varied.items():
        if not (isinstance(values, list) and values):
            raise InputError(f"--vary {key}: needs a list of values")
        if len(set(map(as_text, values))) < len(values):
            raise InputError(f"--vary {key}: a value is given twice")
    if (count := seeds * math.prod(map(len, varied.values()))) > MAX_JOBS:
        raise InputError(
            f"that is {count} runs, and a sweep may have {MAX_JOBS}; vary less, or lower --seeds"
        )
    if both := sorted(dotted_keys(changes).keys() & varied.keys()):
        raise InputError(f"{both[0]} is both set and varied, so the value that is set would have no effect")
    combinations = [dict(zip(varied, values, strict=True)) for values in product(*varied.values())]
    return [
        Job(
            " ".join(f"{key}={as_text(value)}" for key, value in each.items()) or "runs",
            {**changes, **each, "seed": seed},
        )
        for seed in range(first_seed, first_seed + seeds)
        for each in combinations
    ]
