"""The rules and a trained player against GNU Backgammon's engine: pip install gnubg-nn (GPL; the product never imports it)."""

import os
import sys
import time
from contextlib import closing

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import gnubg_nn
import numpy as np

from bisam.core.arrays import Array
from bisam.learning.backgammon.matches import Mover, match, random_mover
from bisam.learning.backgammon.player import Player
from bisam.learning.policies import open_policy, resolve
from bisam.tasks.backgammon.positions import plays_from
from bisam.tasks.backgammon.rules import START, points_won, roll

SEED, POSITIONS, GAMES, GNUBG_GAMES = 200, 100_000, 10_000, 2000
