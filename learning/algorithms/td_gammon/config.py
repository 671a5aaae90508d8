"""The settings of TD-Gammon."""

from typing import Literal

from ....core.schema import Table, setting
from ...config import SIMULATING_USES, Use
from ...envs.config import EnvConfig


class TdGammonSettings(Table):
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
    learner: TdGammonSettings = TdGammonSettings()

    def idle_in(self, use: Use, has_policy: bool) -> dict[str, str]:
        if use in SIMULATING_USES:
            return super().idle_in(use, has_policy) | {"plies": "`sim` asks the network alone"}
        unread = dict.fromkeys(("robot", "task", "episode_limit"), "these games need no environment")
        return super().idle_in(use, has_policy) | unread
