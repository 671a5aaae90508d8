"""Two taxis serve a road of seven stops. Each step is a request, and the action says which taxi takes it."""

from typing import Any

import gymnasium
from gymnasium.spaces import Discrete, Tuple

from ..checks import checked_choice
from ..drawing import AGENT, GOAL, ITEM, RENDERING, Canvas

_STOPS, _TAXIS = 7, 2
_MINUTES_BETWEEN_REQUESTS = 3  # driving one stop takes one minute
_LONGEST_SEEN_MINUTES = 5
_FUEL_COST = 0.3  # of driving one stop empty, in minutes of waiting
Observation = tuple[int, ...]


class TaxiDispatch(gymnasium.Env[Observation, int]):
    """It observes the caller's stop, and for each taxi where it will be free and in how many minutes.

    The requests do not depend on the actions, so one seed gives every dispatcher the same ones.
    """

    metadata = RENDERING
    action_names = ("taxi 1", "taxi 2")

    def __init__(self, render_mode: str | None = None) -> None:
        self.observation_space: Any = Tuple(
            [Discrete(_STOPS), *(Discrete(size) for size in (_STOPS, _LONGEST_SEEN_MINUTES + 1) * _TAXIS)]
        )
        self.action_space: Any = Discrete(_TAXIS)
        self.render_mode = render_mode

    def _next_request(self) -> Observation:
        self._caller, others = divmod(int(self.np_random.integers(_STOPS * (_STOPS - 1))), _STOPS - 1)
        self._destination = others + (others >= self._caller)
        return self._caller, *(
            each for stop, busy in self._taxis for each in (stop, min(busy, _LONGEST_SEEN_MINUTES))
        )

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        self._taxis, self._waits, self._empty, self._requests = [(1, 0), (_STOPS - 2, 0)], 0, 0, 0
        return self._next_request(), {}

    def step(self, action: int) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        stop, busy = self._taxis[checked_choice(action, _TAXIS)]
        empty = abs(stop - self._caller)
        self._taxis[action] = self._destination, busy + empty + abs(self._destination - self._caller)
        self._taxis = [(stop, max(minutes - _MINUTES_BETWEEN_REQUESTS, 0)) for stop, minutes in self._taxis]
        self._waits += busy + empty
        self._empty += empty
        self._requests += 1
        measures = {"wait_minutes": self._waits / self._requests, "empty_stops": self._empty / self._requests}
        return (
            self._next_request(),
            -(busy + empty) - _FUEL_COST * empty,
            False,
            False,
            {"measures": measures},
        )

    def baseline(self, observation: Observation) -> int:
        """The nearest free taxi, or if none is free, the one that will be first."""
        return min(
            range(_TAXIS),
            key=lambda taxi: (observation[2 + 2 * taxi], abs(observation[1 + 2 * taxi] - observation[0])),
        )

    def render(self) -> Any:
        if not self.render_mode:
            return None
        canvas = Canvas(_STOPS, 4)
        for stop in range(_STOPS):
            canvas.box(stop, 1, "white", height=_TAXIS)
        canvas.disc(self._caller + 0.5, 0.5, GOAL)
        canvas.text(self._caller + 0.5, 0.5, "call", "white", 0.22)
        for taxi, (stop, busy) in enumerate(self._taxis):
            canvas.disc(stop + 0.5, taxi + 1.5, ITEM if busy else AGENT, 0.4)
            canvas.text(stop + 0.5, taxi + 1.5, f"in {busy}" if busy else "free", "white", 0.25)
        return canvas.picture()
