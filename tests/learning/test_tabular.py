"""The classic learners against exact answers."""

from contextlib import closing
from random import Random

import numpy as np
import pytest
from helpers import bisam, bisam_json, trained
from hypothesis import given, settings
from hypothesis import strategies as st
from tabular_rigs import random_table, steps_until_optimal

from bisam.core.errors import InputError
from bisam.learning import load_policy
from bisam.learning.algorithms.tabular.algorithm import ALGORITHM
from bisam.learning.algorithms.tabular.config import ExplorationConfig, TabularLearnerConfig
from bisam.learning.algorithms.tabular.exact import KnownModel, known_model
from bisam.learning.algorithms.tabular.report import first_episode_values
from bisam.learning.algorithms.tabular.temporal_difference import BackwardReplay, ForwardLambda, NStep, Sarsa
from bisam.learning.algorithms.tabular.trainer import Explorer, TabularTrainer, power_weights
from bisam.learning.policies import resolve

UP, RIGHT, DOWN, LEFT = range(4)
MITCHELL_V = [90, 100, 0, 81, 90, 100]
MITCHELL_Q = {
    (0, RIGHT): 90, (0, DOWN): 72.9, (1, RIGHT): 100, (1, LEFT): 81, (1, DOWN): 81, (3, UP): 81,
    (3, RIGHT): 81, (4, UP): 90, (4, RIGHT): 90, (4, LEFT): 72.9, (5, UP): 100, (5, LEFT): 81,
}  # fmt: skip


@pytest.mark.parametrize(
    ("algorithm", "rate"),
    [
        *(
            (name, 1)
            for name in (
                "value-iteration",
                "td-model",
                "q-learning",
                "backward-replay",
                "dyna-q",
                "prioritised-sweeping",
            )
        ),
        *((name, 0.7) for name in ("value-iteration", "td-model")),
    ],
)
def test_mitchells_values_come_out_exactly(algorithm, rate):
    q = trained("mitchell", {"learner.algorithm": algorithm, "learner.rate": rate})[1].arrays["q"]
    assert q.max(axis=1) == pytest.approx(MITCHELL_V, abs=1e-12)
    assert {pair: q[pair] for pair in MITCHELL_Q} == pytest.approx(MITCHELL_Q, abs=1e-12)


def test_deterministic_estimates_only_rise_and_never_pass_the_truth():
    truth, tables = trained("mitchell", {"learner.algorithm": "value-iteration"})[1].arrays["q"], []
    with closing(TabularTrainer(resolve("mitchell", None, {"steps": 50_000})[1], None)) as trainer:
        trainer.observer = lambda *step: tables.append(step[-1])
        trainer.advance(500, lambda: False)
    assert (np.diff(tables, axis=0) >= 0).all()
    assert (tables[-1] <= truth).all()
    assert tables[-1].sum() > 0.9 * truth.sum()


CONTROL = {
    "q-learning": {},
    "backward-replay": {},
    "td-model": {"steps": 3000},
    "dyna-q": {"learner.planning": 2},
    "prioritised-sweeping": {"learner.planning": 1, "steps": 15_000},
    "sarsa": {"learner.trace_decay": 0.3},
    "n-step": {"learner.n": 2},
    "forward-lambda": {"learner.trace_decay": 0.3},
}


@pytest.mark.parametrize("algorithm", CONTROL)
@settings(max_examples=3)
@given(st.integers(0, 10**6))
def test_on_random_mdps_the_learners_reach_the_values_of_value_iteration(algorithm, seed):
    table = random_table(seed)
    exact = KnownModel.from_table(table, np.full(4, 0.25)).optimal_q(0.6)
    changes = {
        "env": "RandomMdp-v0",
        "task.seed": seed,
        "steps": 30_000,
        "learner.discount": 0.6,
        "learner.rate_halving": 4,
    }
    changes |= {"learner.algorithm": algorithm, "exploration.epsilon_end": 0.0, "exploration.schedule": 0.3}
    q = trained("q-learning", changes | CONTROL[algorithm])[1].arrays["q"]
    assert q.max(axis=1) == pytest.approx(exact.max(axis=1), abs=0.06)


@given(st.integers(0, 10**6), st.floats(0, 1), st.floats(0.5, 1), st.booleans())
def test_the_forward_and_backward_views_agree_offline(seed, trace_decay, discount, timed_out):
    rng, config = np.random.default_rng(seed), {"rate": 0.1, "discount": discount, "trace_decay": trace_decay}
    config = TabularLearnerConfig(**config, traces="accumulating", offline=True)
    learners = [kind(config, 5, 2, Random(0)) for kind in (ForwardLambda, Sarsa)]
    for _ in range(4):
        length = rng.integers(1, 30)
        states = rng.integers(5, size=length + 1).tolist()
        actions = rng.integers(2, size=length + 1).tolist()
        rewards = rng.normal(size=length)
        states[-1] = states[-1] if timed_out else None
        for learner in learners:
            for step in zip(states, actions, rewards, states[1:], actions[1:], strict=False):
                learner.learn(*step)
            learner.end_episode()
    assert np.array(learners[0].q) == pytest.approx(np.array(learners[1].q), abs=1e-9)
    assert np.any(learners[0].q)


def after_one_episode(kind, path, **config):
    learner = kind(TabularLearnerConfig(discount=0.5, **config), 4, 1, Random(0))
    for state, next_state in zip(path, [*path[1:], None], strict=True):
        learner.learn(state, 0, 8.0 * (next_state is None), next_state, 0)
    learner.end_episode()
    return np.ravel(learner.q).tolist()


def test_updates_match_calculations_by_hand():
    assert after_one_episode(NStep, [0, 1, 2, 3], n=2) == [0, 0, 4, 8]
    assert after_one_episode(BackwardReplay, [0, 1, 2, 3]) == [1, 2, 4, 8]
    assert after_one_episode(Sarsa, [0, 1, 0, 1], trace_decay=1, traces="replacing") == [4, 8, 0, 0]
    assert after_one_episode(Sarsa, [0, 1, 0, 1], trace_decay=1, traces="accumulating") == [5, 10, 0, 0]


def test_one_episode_changes_one_value_without_traces_and_the_whole_path_with_them():
    config = resolve("sarsa-lambda", None, {})[1]
    optimal = trained("sarsa-lambda", {"learner.algorithm": "value-iteration", "steps": 100})[1].arrays["q"]
    with closing(config.open_env()) as env:
        one_step, traced = first_episode_values(config, env, optimal)
    assert np.count_nonzero(one_step) == 1
    assert np.count_nonzero(traced) >= 6
    assert np.sort(traced.ravel())[-2:] == pytest.approx([50 * 0.95 * 0.9, 50])


def test_only_live_traces_are_kept():
    learner = Sarsa(TabularLearnerConfig(discount=0.9, trace_decay=0.5), 5000, 1, Random(0))
    for state in range(4999):
        learner.learn(state, 0, 0, state + 1, 0)
    assert len(learner.traces) < 40


def test_power_exploration_is_proportional_and_cannot_overflow():
    assert power_weights([1e300, -1e300], 690) == [1, 0]
    explorer = Explorer(ExplorationConfig(rule="power", k_end=4, schedule=1), 100, Random(0))
    for steps, k in ((0, 1), (50, 2), (500, 4)):
        chosen = [explorer.choose([1000, 1001, 1002], steps) for _ in range(6000)]
        assert np.bincount(chosen) / 6000 == pytest.approx(
            np.array([1, k, k * k]) / (1 + k + k * k), abs=0.02
        )


def test_on_the_cliff_q_learning_takes_the_edge_and_sarsa_the_safe_path():
    lengths = {}
    for algorithm in ("q-learning", "sarsa"):
        lengths[algorithm] = -trained("cliff", {"learner.algorithm": algorithm, "steps": 60_000})[2][-1][
            "greedy_value"
        ]
    assert lengths["q-learning"] == pytest.approx(13)
    assert 14.9 < lengths["sarsa"] < 17.1


def test_td_lambda_finds_the_random_walks_values():
    assert trained("random-walk", {})[1].arrays["q"][1:-1, 0] == pytest.approx(
        np.arange(1, 20) / 20, abs=0.08
    )


def test_planning_needs_a_fifth_of_the_real_steps():
    plain, *planned = (
        sum(steps_until_optimal(name, seed) for seed in range(2))
        for name in ("q-learning", "dyna-q", "prioritised-sweeping")
    )
    assert max(planned) <= plain / 5


def test_dyna_adapts_when_the_maze_changes():
    rows = trained("changing-maze", {})[2]
    values = [row["greedy_value"] for row in rows]
    assert values[17] == pytest.approx(100 * 0.95**6)  # through the gap on the right
    assert min(values[18:21]) < 1  # the way is shut
    assert values[-1] == pytest.approx(100 * 0.95**14)


def test_the_lake_is_solved_within_three_percent():
    config, policy, _ = trained("q-learning", {"steps": 400_000})
    result = ALGORITHM.evaluate(config, ALGORITHM.load(policy), 2)
    assert result["optimal"]["exact_value"] == pytest.approx(0.542026, abs=1e-6)
    assert result["learned"]["exact_value"] > 0.97 * 0.542026


def test_a_time_out_keeps_the_value_of_what_would_follow():
    q = trained("skinner-box", {})[1].arrays["q"]
    assert q.max(axis=1) == pytest.approx(
        trained("skinner-box", {"learner.algorithm": "value-iteration", "steps": 400})[1]
        .arrays["q"]
        .max(axis=1),
        rel=0.05,
    )
    assert q.argmax(axis=1).tolist() == [0, 2, 1, 2]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"env": "CartPole-v1"}, "The dqn preset can"),
        ({"env": "Pendulum-v1"}, "The ddpg preset can"),
        ({"env": "RandomMdp-v0", "task.pretend_states": 10**12}, "the limit is 10000000"),
        (
            {"env": "bisam/CatAndMouse-v0", "learner.algorithm": "value-iteration"},
            "These need none: q-learning",
        ),
    ],
)
def test_what_a_table_cannot_learn_is_refused(changes, message):
    with pytest.raises(InputError, match=message):
        TabularTrainer(resolve("q-learning", None, changes)[1], None)


def test_a_drawn_map_trains_resumes_and_plays_without_its_file(tmp_path):
    (tmp_path / "mine.txt").write_text("S.#G\n.X#.\n....\n")
    run = tmp_path / "run"
    explained = bisam(
        "train",
        "dyna-q",
        "--set",
        "task.map=mine.txt",
        "--set",
        "steps=600",
        "--out",
        run,
        "--explain",
        cwd=tmp_path,
    ).stderr
    assert "r 100     TD error +100       Q(7, up) 0 -> 100" in explained
    (tmp_path / "mine.txt").unlink()
    result = bisam_json("train", "--resume", "--out", run, "--set", "steps=900")
    assert result["exact_value"] == result["optimal_value"] == pytest.approx(100 * 0.95**6)
    assert load_policy(run)(0) == DOWN
    assert (
        bisam_json("sim", "--policy", run, "--seconds", 1.4, "--video", tmp_path / "walk.gif")["return"]
        == 100
    )
    with pytest.raises(InputError, match="not in Discrete"):
        load_policy(run)(-1)


@pytest.mark.parametrize("preset", ["mitchell", "value-iteration"])
def test_without_discounting_the_optimal_policy_still_goes_to_the_goal(preset):
    config, policy, _ = trained(preset, {"learner.discount": 1, "steps": 30})
    results = ALGORITHM.evaluate(config, ALGORITHM.load(policy), 3)
    assert results["optimal"]["exact_value"] > 99 > results["optimal"]["length"]


def test_a_task_without_choices_is_judged_by_the_error_of_its_values():
    _, policy, rows = trained("random-walk", {"steps": 20_000})
    errors = policy.arrays["q"][1:20, 0] - np.arange(1, 20) / 20
    assert rows[-1]["rms_error"] == pytest.approx(np.sqrt(np.mean(errors**2)), abs=1e-6)
    assert rows[-1]["rms_error"] < rows[0]["rms_error"] / 2


def test_the_known_model_is_rebuilt_only_when_the_map_changes(monkeypatch):
    config = resolve("grid", None, {"task.map": ["S1G", ".2."], "task.change_at": 25, "steps": 500})[1]
    trainer, built_at = TabularTrainer(config, None), []
    monkeypatch.setattr(
        "bisam.learning.algorithms.tabular.trainer.known_model",
        lambda *arguments: built_at.append(trainer.steps) or known_model(*arguments),
    )
    while trainer.steps < 60:
        trainer.advance(60, lambda: False)
    assert built_at == [30]
