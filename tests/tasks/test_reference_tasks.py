import re

import gymnasium
import numpy as np
import pytest
from helpers import trained

from bisam.core.errors import InputError
from bisam.learning.algorithms.tabular.algorithm import ALGORITHM
from bisam.learning.algorithms.tabular.exact import known_model
from bisam.learning.algorithms.tabular.states import Numbering
from bisam.tasks.reference.grid import MAPS, checked_map, read_map


def with_model(name, **arguments):
    env = gymnasium.make(name, **arguments)
    number = Numbering(env.observation_space, env.action_space)
    return env, number, known_model(env, number)


def test_blackjacks_exact_returns_and_chart_are_the_known_ones():
    _, number, model = with_model("Blackjack-v1")
    best = model.as_table(model.optimal_q(1), number.states)
    stick_on_17 = np.eye(2)[(np.arange(number.states) // 22 < 17).astype(int)]
    assert model.start_value(best, 1) == pytest.approx(-0.043113, abs=1e-6)
    assert model.start_value(stick_on_17, 1) == pytest.approx(-0.075852, abs=1e-6)
    assert model.starts @ model.values_under(np.full(model.rewards.shape, 0.5), 1) == pytest.approx(
        -0.394175, abs=1e-6
    )
    lowest_to_stick = 12 + best.argmax(axis=1).reshape(32, 11, 2)[12:22, 1:].argmin(axis=0).T
    assert lowest_to_stick.tolist() == [
        [17, 13, 13, 12, 12, 12, 17, 17, 17, 17],
        [19, 18, 18, 18, 18, 18, 18, 18, 19, 19],
    ]


@pytest.mark.parametrize(
    ("name", "arguments"),
    [("bisam/Grid-v0", {"slip": 0.3}), ("bisam/OfficeRobot-v0", {}), ("bisam/SkinnerBox-v0", {})],
)
def test_steps_follow_the_table(name, arguments):
    task = with_model(name, **arguments)[0].unwrapped
    assert all(
        sum(outcome[0] for outcome in each) == pytest.approx(1)
        for row in task.P.values()
        for each in row.values()
    )
    start, reached = task.reset(seed=0)[0], []
    for _ in range(3000):
        task.state = start
        reached.append(task.step(1)[0])
    for state in set(reached):
        assert reached.count(state) / 3000 == pytest.approx(
            sum(each[0] for each in task.P[start][1] if each[1] == state), abs=0.03
        )


def test_the_office_robots_best_policy_delivers_and_is_never_stranded():
    config, policy, _ = trained("office-robot", {"learner.algorithm": "value-iteration", "steps": 500})
    result = ALGORITHM.evaluate(config, ALGORITHM.load(policy), 20)
    assert (result["learned"]["length"], result["learned"]["return"] > 100) == (200, True)
    assert result["random"]["length"] < 100


def test_the_mouse_learns_to_get_cheese():
    config, policy, _ = trained("cat-and-mouse", {"steps": 600_000})
    result = ALGORITHM.evaluate(config, ALGORITHM.load(policy), 1000)
    assert result["learned"]["cheese"] > 1.5 * result["random"]["cheese"]


def test_a_taxis_wait_matches_a_calculation_by_hand():
    task = gymnasium.make("bisam/TaxiDispatch-v0").unwrapped
    task.reset(seed=0)
    task._caller, task._destination, task._taxis = 3, 0, [(1, 2), (6, 0)]
    assert task.baseline((3, 1, 2, 6, 0)) == 1
    observation, reward, *_ = task.step(0)
    assert reward == pytest.approx(-(2 + 2) - 0.3 * 2)
    assert observation[1:] == (0, 2 + 2 + 3 - 3, 6, 0)


def test_learned_dispatch_beats_the_nearest_free_taxi_on_the_same_requests():
    config, policy, _ = trained("taxi-dispatch", {"steps": 400_000})
    learned = ALGORITHM.evaluate(config, ALGORITHM.load(policy), 100)["learned"]
    assert learned["gain_over_baseline"] > learned["gain_ci95"]


@pytest.mark.parametrize("name", MAPS)
def test_a_map_saved_on_windows_reads_like_any_other(name, tmp_path):
    (tmp_path / "map.txt").write_bytes(
        ("\r\n" + " \r\n".join(MAPS[name]) + "\r\n\r\n \r\n").encode("utf-8-sig")
    )
    assert read_map(str(tmp_path / "map.txt")) == list(MAPS[name])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("S..\n..\n..G", "line 2, column 3: this row has 2 cells, but the first has 3"),
        ("\nS..\n.o.\n..G", "line 3, column 2: unknown symbol 'o'"),
        (".X.\nS#G\n.#.", "line 2, column 1: no goal G can be reached"),
        ("S..", "line 1, column 1: no goal G"),
        ("S.G\n\n...", "line 2, column 1: this row has 0 cells"),
        ("\n \n", "is empty"),
        ("." * 200 + "\n.G" * 100, "the limit is 10000"),
    ],
    ids=range(7),
)
def test_a_faulty_map_is_refused_with_line_and_column(text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        checked_map(text.splitlines(), "map.txt")
