"""A loaded policy gives a batch of observations the actions that it gives them one by one."""

from contextlib import closing

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Tuple
from gymnasium.vector.utils import concatenate, create_empty_array
from helpers import trained

from bisam.core.errors import InputError
from bisam.core.network import Network
from bisam.learning import load_policy
from bisam.learning.envs.network_policy import NetworkPolicy
from bisam.learning.policies import write_policy
from bisam.learning.runs.folder import write_config

PPO = {"steps": 64, "learner.envs": 2, "learner.horizon": 32, "workers": 1}
DEEP = {"steps": 100, "learner.warm_up": 50, "test.episodes": 0}
CASES = {
    "ppo": ("ppo", PPO),
    "ppo-on-dicts": ("ppo", PPO | {"env": "bisam/PointWorld-v0"}),
    "her": ("point-world", DEEP),
    "her-discrete": ("bit-flipping", DEEP),
    "dqn": ("dqn", DEEP),
    "dqn-on-tuples": ("dqn", DEEP | {"env": "bisam/Blackjack-v0"}),
    "table": ("grid", {"steps": 2000}),
    "table-on-tuples": ("blackjack", {"steps": 2000}),
    "elevator": ("elevator", {"steps": 1}),
    "backgammon": ("backgammon", {"steps": 2}),
}


@pytest.mark.parametrize("case", CASES)
def test_a_batch_equals_one_by_one(tmp_path, monkeypatch, case):
    config, snapshot, _ = trained(*CASES[case])
    write_config(tmp_path, config)
    write_policy(tmp_path, snapshot)
    policy = load_policy(tmp_path)
    with closing(gymnasium.make("bisam/Elevator-v0") if case == "elevator" else config.open_env()) as env:
        space, observations = env.observation_space, []
        env.action_space.seed(0)
        for seed in range(7):
            env.reset(seed=seed)
            observations.append(env.step(env.action_space.sample())[0])
    batch = concatenate(space, observations, create_empty_array(space, len(observations)))
    expected = np.array([policy(each) for each in observations])
    assert policy(batch) == pytest.approx(expected, abs=1e-6)
    assert (policy(batch).shape, policy(batch).dtype) == (expected.shape, expected.dtype)
    if isinstance(space, Tuple):
        assert policy(np.array(observations)) == pytest.approx(expected)
    if isinstance(policy, NetworkPolicy):
        calls, forward = [], Network.__call__
        monkeypatch.setattr(Network, "__call__", lambda *given: calls.append(given) or forward(*given))
        policy(batch)
        assert len(calls) == 1


@pytest.mark.parametrize("goals", [np.zeros((3, 2)), np.zeros((4, 3)), np.full((4, 2), np.nan), None])
def test_a_faulty_batch_is_refused(goals):
    policy = NetworkPolicy(trained("point-world", DEEP | {"steps": 0})[1])
    batch = create_empty_array(policy.interface.observation_space, 4)
    assert len(policy(batch)) == 4
    with pytest.raises(InputError, match="must be finite and fit"):
        policy({**batch, "desired_goal": goals})
