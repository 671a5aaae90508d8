"""Separate random streams, so that nothing is ever scored on draws that it trained on."""

from enum import IntEnum

import numpy as np


class Stream(IntEnum):
    LEARNER = 1
    TRAINING_WORLD = 2
    EVALUATION = 3
    SIMULATION = 4
    TRAINING_TEST = 5


def generator(seed: int, stream: Stream, *indices: int) -> np.random.Generator:
    """The random numbers of one stream, and of one episode or copy within it."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(stream, *indices)))
