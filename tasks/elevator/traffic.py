"""The building's settings, and an hour of its passengers."""

import numpy as np

from ...core.arrays import Array
from ...core.schema import Table, setting

MAX_FLOORS, MAX_CARS, CAPACITY = 32, 8, 20
UP, DOWN = 0, 1
# Lobby-bound arrivals on each upper floor, in each five minutes of the hour.
DOWN_PROFILE = (1, 2, 4, 4, 18, 12, 8, 7, 18, 5, 3, 2)
_INTERVAL_S = 300
_MOST_BETWEEN_FLOORS = 0.1  # of the lobby-bound traffic
_ERLANG_ORDER, _TRANSFER_RANGE_S = 20, (0.6, 6.0)
PASSENGER = np.dtype(
    [
        ("arrives_s", "f8"), ("origin", "i8"), ("destination", "i8"), ("boarding_s", "f8"), ("leaving_s", "f8"),
        ("behind", "i8"),  # the next passenger to join the same queue
        ("boarded_s", "f8"), ("delivered_s", "f8"), ("car", "i8"),
    ]
)  # fmt: skip


class BuildingConfig(Table):
    floors: int = setting(10, "", "the lobby included", 3, MAX_FLOORS)
    cars: int = setting(4, "", "each holds 20 people", 1, MAX_CARS)
    traffic_scale: float = setting(1.0, "", "multiplies the down-peak profile", 0.01, 20)
    up_per_minute: float = setting(
        0.0, "1/min", "passengers who arrive at the lobby; the paper has 0, 2 and 4", 0, 200
    )
    floor_s: float = setting(1.45, "s", "to travel one floor at full speed", 0.1, 60)
    stop_s: float = setting(7.19, "s", "to brake, open and close the doors, and speed up again", 0.1, 120)
    turn_s: float = setting(1.0, "s", "to change direction", 0, 60)


def draw_passengers(config: BuildingConfig, rng: np.random.Generator) -> Array:
    """Draws an hour's passengers in order of arrival, in advance, so that every dispatcher can get the same ones."""
    upper, intervals = config.floors - 1, len(DOWN_PROFILE)
    down = upper * config.traffic_scale * np.array(DOWN_PROFILE)
    rates = [
        down,
        down * rng.uniform(0, _MOST_BETWEEN_FLOORS, intervals),
        np.full(intervals, config.up_per_minute * _INTERVAL_S / 60),
    ]
    kinds, interval = np.divmod(np.repeat(np.arange(3 * intervals), rng.poisson(rates).ravel()), intervals)
    floor, other = rng.integers(upper, size=len(kinds)), rng.integers(1, upper, size=len(kinds))
    times = (interval + rng.random(len(kinds))) * _INTERVAL_S
    origins = np.where(kinds == 2, 0, floor + 1)
    destinations = np.choose(kinds, [0 * floor, (floor + other) % upper + 1, floor + 1])
    transfers = rng.gamma(_ERLANG_ORDER, 1 / _ERLANG_ORDER, (2, len(kinds))).clip(*_TRANSFER_RANGE_S)
    return passenger_list(times, origins, destinations, *transfers)


def passenger_list(
    times_s: Array, origins: Array, destinations: Array, boarding_s: Array, leaving_s: Array
) -> Array:
    """Builds passenger records in order of arrival, each linked to the next in its queue."""
    people, order = np.zeros(len(times_s), PASSENGER), np.argsort(times_s)
    for name, values in zip(
        PASSENGER.names or (), (times_s, origins, destinations, boarding_s, leaving_s), strict=False
    ):
        people[name] = values[order]
    by_queue = np.argsort(2 * people["origin"] + (people["destination"] < people["origin"]), kind="stable")
    people["behind"][by_queue[:-1]] = by_queue[1:]
    people["boarded_s"] = people["delivered_s"] = np.nan
    return people
