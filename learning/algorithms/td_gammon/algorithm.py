"""Backgammon's parts, as `train`, `eval` and `load_policy` find them."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Literal

import numpy as np

from ....core.arrays import Array
from ....core.errors import InputError
from ....core.schema import Table, setting
from ....core.seeds import Stream, generator
from ....tasks.backgammon.env import spaces
from ....tasks.backgammon.rules import workspace
from ...analysis.figures import figure
from ...envs.config import EnvConfig
from ...envs.spaces import spaces_to_json
from ...policies import open_policy
from ..protocol import SIMULATING_USES, Kind, Score, Snapshot, Use, end_of_row
from .matches import match, random_mover
from .network import INPUTS, OUTPUTS, Net, new_activity, new_net
from .player import Player
from .self_play import learn_from_games

_GAMES_A_ROW = 1000
_GAMES_BETWEEN_CHECKS = 100
_EVALUATION_GAMES = 1000


class LearnerConfig(Table):
    hidden: int = setting(80, "", "hidden units; Tesauro used 40 and 80", 1, 1024)
    trace_decay: float = setting(0.6, "", "lambda", 0, 1)
    rate: float = setting(0.12, "", "the learning rate at first", 0, 1)
    final_rate: float = setting(0.012, "", "and at the end; it falls linearly", 0, 1)


class BackgammonConfig(EnvConfig):
    env: Literal["bisam/Backgammon-v0"] = setting("bisam/Backgammon-v0", "", "where `sim` shows it play")  # pyright: ignore[reportIncompatibleVariableOverride]
    steps: int = setting(300_000, "games", "of self-play", 0, 10**10)
    plies: Literal[1, 2] = setting(
        1, "", "for `eval`: 1 asks the network alone, and 2 also weighs the opponent's replies"
    )
    learner: LearnerConfig = LearnerConfig()

    def idle_in(self, use: Use, has_policy: bool) -> dict[str, str]:
        if use in SIMULATING_USES:
            return super().idle_in(use, has_policy) | {"plies": "`sim` asks the network alone"}
        unread = dict.fromkeys(("robot", "task", "episode_limit"), "these games need no environment")
        return super().idle_in(use, has_policy) | unread


class SelfPlayTrainer:
    def __init__(self, config: BackgammonConfig, start: Snapshot | None) -> None:
        self._config, self._rng, self.steps = config, generator(config.seed, Stream.LEARNER), 0
        self.columns = ["td_error", "turns_per_game", "gammon_share", "rate"]
        parts = new_net(config.learner.hidden, self._rng)
        self._weights = np.concatenate([part.ravel() for part in parts])
        views = np.split(self._weights, np.cumsum([part.size for part in parts])[:-1])
        self._net = Net(*(view.reshape(part.shape) for view, part in zip(views, parts, strict=True)))
        self._scratch = workspace(), new_activity(self._net)
        if start:
            self._load(start)

    def _load(self, snapshot: Snapshot) -> None:
        if (hidden := snapshot.arrays["hidden_weights"].shape[1]) != self._config.learner.hidden:
            raise InputError(f"learner.hidden must be {hidden}, as in the policy to start from")
        for name, part in self._net._asdict().items():
            part[:] = snapshot.arrays[name]

    def advance(self, until_steps: int, interrupted: Callable[[], bool]) -> dict[str, float]:
        learner, first, totals, rate = self._config.learner, self.steps, np.zeros(3), 0.0
        until_steps = end_of_row(first, _GAMES_A_ROW, until_steps)
        while self.steps < until_steps and not interrupted():
            games = min(_GAMES_BETWEEN_CHECKS, until_steps - self.steps)
            rate = learner.rate + (learner.final_rate - learner.rate) * self.steps / self._config.steps
            totals += learn_from_games(
                self._net, self._weights, games, rate, learner.trace_decay, self._rng, *self._scratch
            )
            self.steps += games
        (turns, gammons, squares), games = totals, max(self.steps - first, 1)
        return dict(
            zip(
                self.columns,
                ((squares / max(turns, 1)) ** 0.5, turns / games, gammons / games, rate),
                strict=True,
            )
        )

    def policy(self) -> Snapshot:
        return Snapshot(
            {name: part.copy() for name, part in self._net._asdict().items()}, spaces_to_json(*spaces())
        )

    def checkpoint(self) -> Snapshot:
        return Snapshot(self.policy().arrays, {"rng": self._rng.bit_generator.state})

    def restore(self, checkpoint: Snapshot, steps: int) -> None:
        self._load(checkpoint)
        self.steps, self._rng.bit_generator.state = steps, checkpoint.about["rng"]

    def close(self) -> None:
        """It holds nothing but memory."""


def evaluate(config: BackgammonConfig, policy: Snapshot, episodes: int | None) -> dict[str, Any]:
    rng = generator(config.seed, Stream.EVALUATION)
    return {
        "against_random": match(
            Player(policy, config.plies).move, random_mover(rng), episodes or _EVALUATION_GAMES, rng
        )
    }


def report(
    config: BackgammonConfig, policy: Snapshot, metrics: Mapping[str, Array], path: Path
) -> dict[str, Any]:
    titles = {
        "turns_per_game": "Turns in a game of self-play",
        "gammon_share": "Share of games that end in a gammon",
    }
    with figure(path, "ABC", "TD-Gammon", (15, 4.5)) as axes:
        for letter, (column, title) in zip("AB", titles.items(), strict=True):
            axes[letter].plot(metrics["steps"], metrics[column])
            axes[letter].set(title=title, xlabel="games")
        # What each of the mover's points is worth, through the hidden layer at its steepest.
        worth = policy.arrays["hidden_weights"][:96] @ policy.arrays["output_weights"][0] / 4
        for unit, label in enumerate(("a first checker", "a second, which makes the point")):
            axes["C"].plot(range(1, 25), worth[unit::4], ".-", label=label)
        axes["C"].set(title="Pull of each input towards a win", xlabel="own point")
        axes["C"].legend()
    result = evaluate(config.model_copy(update={"plies": 1}), policy, 200)["against_random"]
    return {"wins_against_random": result["wins"]}


def score(config: BackgammonConfig, policy: Snapshot) -> Score:
    """Against the shipped player, since every trained one beats a random player almost always."""
    rng, rival = generator(config.seed, Stream.EVALUATION), Player(open_policy("backgammon").snapshot)
    result = match(Player(policy, config.plies).move, rival.move, _EVALUATION_GAMES, rng)
    return Score("backgammon against the shipped player", "points_per_game", result["points_per_game"])


def _owns(policy: Snapshot, _: Mapping[str, Any]) -> bool:
    if not policy.arrays.keys() >= set(Net._fields):
        return False
    shapes = [policy.arrays[name].shape for name in Net._fields]
    return shapes == [(INPUTS, shapes[0][-1]), (len(OUTPUTS), shapes[0][-1]), (len(OUTPUTS),)]


KIND = Kind(BackgammonConfig, SelfPlayTrainer, Player, evaluate, report, score, ("learner",), _owns)
