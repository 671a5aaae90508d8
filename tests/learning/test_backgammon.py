import re

import numpy as np
import pytest
from helpers import bisam, bisam_json, trained
from hypothesis import given
from hypothesis import strategies as st

from bisam.core.errors import InputError
from bisam.learning import load_policy
from bisam.learning.algorithms.td_gammon import network, self_play
from bisam.learning.algorithms.td_gammon.player import Player, match, random_mover
from bisam.learning.policies import open_policy
from bisam.tasks.backgammon import START_ID, successors
from bisam.tasks.backgammon.positions import board_of, describe, parse, plays_from, position_id
from bisam.tasks.backgammon.rules import START, points_won, roll

pytestmark = pytest.mark.xdist_group("backgammon")


def board(mine, theirs):
    """Checkers by point, each side counting for itself; 25 is the bar."""
    return np.array([[side.get(point, 0) for point in range(1, 26)] for side in (theirs, mine)], np.int8)


def texts(position, dice):
    return sorted(describe(position, play) for play in plays_from(position, dice))


@pytest.mark.parametrize(
    ("position", "dice", "count"),
    [(START_ID, (4, 4), 52), (START_ID, (3, 1), 16), ("AACAkCRJqqoAAA", (1, 1), 2220)],
)
def test_known_positions_have_their_known_number_of_plays(position, dice, count):
    assert len(set(successors(position, dice))) == len(successors(position, dice)) == count


def test_the_rules_that_are_easy_to_get_wrong():
    # Either die but not both: the larger.
    assert texts(board({24: 1}, {12: 2}), (6, 5)) == ["24/18"]
    # Both dice if there is a way, even though it must start with the smaller.
    assert texts(board({24: 1}, {7: 2}), (6, 5)) == ["24/13"]
    # The bar comes first, and a closed board leaves the position as it was.
    closed = board({25: 1, 6: 2}, dict.fromkeys(range(1, 7), 2))
    assert successors(position_id(closed), (3, 3)) == [position_id(closed[::-1])]
    # A larger die bears off only from the highest point, and only once all are home.
    assert texts(board({4: 1, 2: 2}, {6: 1}), (6, 5)) == ["4/off 2/off"]
    assert texts(board({8: 1, 1: 1}, {6: 1}), (1, 1)) == ["8/4", "8/5 1/off"]
    # A hit on the way is another play than going round.
    assert texts(board({13: 1}, {15: 1}), (3, 1)) == ["13/10*/9", "13/9"]


@pytest.mark.parametrize(
    ("theirs", "points"),
    [({6: 14}, 1), ({6: 15}, 2), ({6: 14, 19: 1}, 3), ({6: 14, 25: 1}, 3), ({6: 14, 18: 1}, 2)],
)
def test_gammons_and_backgammons(theirs, points):
    assert points_won(plays_from(board({1: 1}, theirs), (2, 1))[0].board) == points


@given(st.integers(0, 10**6), st.integers(0, 90))
def test_ids_and_notation_survive_a_round_trip(seed, turns):
    rng, position = np.random.default_rng(seed), START
    for _ in range(turns):
        after = random_mover(rng)(position, roll(rng, False))
        position = position if points_won(after) else after
    assert np.array_equal(board_of(position_id(position)), position)
    dice = roll(rng, False)
    for play in plays_from(position, dice)[:12]:
        assert play.board[1].sum() == position[0].sum()
        if play.moves:
            assert np.array_equal(parse(position, dice, describe(position, play)).board, play.board)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("eight to five", "is not a move"),
        ("7/4 6/5", "no checker on point 7"),
        ("13/12 8/5", "point 12 is blocked"),
        ("8/5", "you must make 2 moves"),
        ("6/9", "from the bar or a higher point"),
        ("6/off", "bear off only when"),
    ],
)
def test_an_illegal_move_is_told_what_is_wrong(text, message):
    with pytest.raises(InputError, match=message):
        parse(START, (3, 1), text)


@pytest.mark.parametrize(
    ("position", "dice", "message"),
    [
        ("4HPwATDgc/AB", (1, 2), "one has 14"),
        ("//////////////", (1, 2), "more than 15 checkers"),
        (position_id(board({6: 2}, {19: 2})), (1, 2), "both sides on point 6"),
        (START_ID, (0, 7), "from 1 to 6"),
    ],
)
def test_a_malformed_position_or_roll_is_refused(position, dice, message):
    with pytest.raises(InputError, match=message):
        successors(position, dice)


def test_the_inputs_are_tesauros():
    active, levels, inputs = np.zeros(198, np.int64), np.zeros(198, np.float32), np.zeros(198)
    count = network.encode(board({25: 3, 2: 1}, {1: 6}), active, levels)
    inputs[active[:count]] = levels[:count]
    expected = {0: 1, 1: 1, 2: 1, 3: 1.5, 97: 9 / 15, 102: 1, 194: 1.5, 195: 11 / 15, 197: 1}
    assert inputs == pytest.approx([expected.get(index, 0) for index in range(198)])
    assert (
        max(abs(network.sigmoid(np.float32(x)) - 1 / (1 + np.exp(-x))) for x in np.linspace(-20, 20, 401))
        < 1e-4
    )


@pytest.mark.parametrize("mover", [0, 1])
def test_the_traces_are_the_gradients_as_player_0_sees_them(mover):
    net = network.new_net(8, np.random.default_rng(0))
    activity, traces = network.new_activity(net), np.zeros((3, sum(part.size for part in net)), np.float32)
    self_play._add_gradients(
        net, activity, network.judge(net, START, activity), traces, mover, np.zeros(8, np.float32)
    )

    def seen_after(nudge):
        net.hidden_weights[20, 3] += nudge
        network.judge(net, START, activity)
        win, gammon, loss = activity.outputs.astype(float)
        return np.array([1 - win, loss, gammon] if mover else [win, gammon, loss])

    assert traces[:, 20 * 8 + 3] == pytest.approx((seen_after(0.05) - seen_after(-0.1)) / 0.1, rel=0.02)


def test_self_play_alone_teaches_it_to_beat_a_random_player():
    def wins(games):
        rng = np.random.default_rng(0)
        return match(
            Player(trained("backgammon", {"steps": games, "learner.hidden": 40})[1]).move,
            random_mover(rng),
            200,
            rng,
        )["wins"]

    assert wins(3000) > max(0.95, wins(0) + 0.1)


def test_the_shipped_player_knows_the_standard_openings():
    for dice, text in (((3, 1), "8/5 6/5"), ((6, 1), "13/7 8/7"), ((4, 2), "8/4 6/4")):
        assert load_policy("backgammon")((START_ID, dice)) == position_id(parse(START, dice, text).board)


def test_looking_ahead_and_rolling_out_match_a_calculation_by_hand():
    # The opponent's last checker is on its six point, and 27 rolls of 36 bear it off. Otherwise we win.
    player, race = Player(open_policy("backgammon").snapshot, plies=2), board({1: 3}, {6: 1})
    (only,) = player.rank(race, (2, 1))
    assert only.equity == pytest.approx(-0.5, abs=0.06)
    assert player.roll_out(only.play.board, 4000, np.random.default_rng(0)).mean() == pytest.approx(
        -0.5, abs=0.05
    )


def test_a_game_goes_on_after_mistakes_and_ends_with_a_winner():
    answers = ["25/26", "set nonsense", "hint", *["best"] * 200]
    output = bisam("play", "backgammon", "--seed", 1, "--plies", 1, input="\n".join(answers)).stdout
    assert "No: your checkers move from" in output
    assert "No: 'nonsense' is no position ID" in output
    assert "equity" in output
    assert re.search(r"(You win|bisam wins) .*\d point", output.splitlines()[-1])


def test_rank_lists_the_plays_best_first():
    plays = bisam_json("rank", "start", "4-1", "--top", 3, "--rollouts", 20)["plays"]
    assert [play["equity"] for play in plays] == sorted((play["equity"] for play in plays), reverse=True)
    assert {play["position_id"] for play in plays} < set(successors(START_ID, (4, 1)))
