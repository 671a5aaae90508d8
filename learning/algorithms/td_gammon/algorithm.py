"""TD-Gammon as an `Algorithm`: a network learns backgammon by playing itself."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ....core.arrays import Array
from ....core.errors import InputError
from ....core.seeds import Stream, generator
from ....tasks.backgammon.env import spaces
from ....tasks.backgammon.rules import workspace
from ...analysis.figures import figure
from ...envs.episodes import EnvAlgorithm
from ...envs.policy import EnvPolicy
from ...envs.spaces import spaces_to_json
from ...policies import open_policy
from ..protocol import Algorithm, Score, Snapshot, Trainer, end_of_row
from .config import BackgammonConfig
from .network import INPUTS, OUTPUTS, Net, new_activity, new_net
from .player import Player, match, random_mover
from .self_play import learn_from_games

_GAMES_A_ROW = 1000
_GAMES_BETWEEN_CHECKS = 100
_EVALUATION_GAMES = 1000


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
        values = (squares / max(turns, 1)) ** 0.5, turns / games, gammons / games, rate
        return dict(zip(self.columns, values, strict=True))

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


class TdGammon(EnvAlgorithm):
    config = BackgammonConfig
    policy_keys: tuple[str, ...] = ("learner",)

    def trainer(self, config: BackgammonConfig, start: Snapshot | None) -> Trainer:
        return SelfPlayTrainer(config, start)

    def load(self, snapshot: Snapshot) -> EnvPolicy:
        return Player(snapshot)

    def evaluate(self, config: BackgammonConfig, policy: EnvPolicy, episodes: int | None) -> dict[str, Any]:
        if not isinstance(policy, Player):  # a caller's own function plays through the environment
            return super().evaluate(config, policy, episodes)
        rng, player = generator(config.seed, Stream.EVALUATION), Player(policy.snapshot, config.plies)
        return {"against_random": match(player.move, random_mover(rng), episodes or _EVALUATION_GAMES, rng)}

    def score(self, config: BackgammonConfig, policy: Any) -> Score:
        """Against the shipped player, since every trained one beats a random player almost always."""
        rng, rival = generator(config.seed, Stream.EVALUATION), Player(open_policy("backgammon").snapshot)
        result = match(Player(policy.snapshot, config.plies).move, rival.move, _EVALUATION_GAMES, rng)
        return Score("backgammon against the shipped player", "points_per_game", result["points_per_game"])

    def report(
        self, config: BackgammonConfig, snapshot: Snapshot, metrics: Mapping[str, Array], path: Path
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
            worth = snapshot.arrays["hidden_weights"][:96] @ snapshot.arrays["output_weights"][0] / 4
            for unit, label in enumerate(("a first checker", "a second, which makes the point")):
                axes["C"].plot(range(1, 25), worth[unit::4], ".-", label=label)
            axes["C"].set(title="Pull of each input towards a win", xlabel="own point")
            axes["C"].legend()
        result = self.evaluate(config.replaced(plies=1), self.load(snapshot), 200)["against_random"]
        return {"wins_against_random": result["wins"]}

    def owns(self, snapshot: Snapshot, table: Mapping[str, Any]) -> bool:
        if not snapshot.arrays.keys() >= set(Net._fields):
            return False
        shapes = [snapshot.arrays[name].shape for name in Net._fields]
        return shapes == [(INPUTS, shapes[0][-1]), (len(OUTPUTS), shapes[0][-1]), (len(OUTPUTS),)]


ALGORITHM: Algorithm[BackgammonConfig, EnvPolicy] = TdGammon()
