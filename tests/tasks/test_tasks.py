"""What every registered environment must do."""

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from stable_baselines3 import SAC, HerReplayBuffer

from bisam.tasks import TASKS


@pytest.mark.filterwarnings("ignore:.*(Box|render_fps).*")
@pytest.mark.parametrize("name", TASKS)
def test_it_conforms_renders_and_is_fixed_by_its_seed(name):
    def episode(seed):
        env.action_space.seed(0)
        steps = [env.reset(seed=seed)]
        while len(steps) < 12 and not (len(steps) > 1 and any(steps[-1][2:4])):
            steps.append(env.step(env.action_space.sample()))
        return steps

    with gymnasium.make(name, render_mode="rgb_array") as env:
        check_env(env.unwrapped, skip_render_check=True)
        first, _, again = episode(1), episode(2), episode(1)
        assert data_equivalence(first, again, exact=True)
        assert env.render().std() > 5
        if "Blackjack" not in name:  # Gymnasium's own
            env.reset(seed=1)
            with pytest.raises(ValueError, match="an action is"):
                env.step(np.full(env.action_space.shape, np.nan) if env.action_space.shape else -1)
        if isinstance(first[0][0], dict):
            assert not np.array_equal(first[0][0]["desired_goal"], env.reset(seed=5)[0]["desired_goal"])
            rows = [
                np.array([step[0][key] for step in first[1:]]) for key in ("achieved_goal", "desired_goal")
            ]
            assert env.unwrapped.compute_reward(*rows, {}).tolist() == [step[1] for step in first[1:]]


def test_stable_baselines3_trains_its_her_on_ours():
    with gymnasium.make("bisam/PandaReach-v0") as env:
        model = SAC(
            "MultiInputPolicy",
            env,
            replay_buffer_class=HerReplayBuffer,
            buffer_size=500,
            learning_starts=60,
            batch_size=32,
            policy_kwargs={"net_arch": [16]},
            seed=0,
        )
        before = model.actor.mu.weight.detach().clone()
        model.learn(80)
        assert not before.equal(model.actor.mu.weight)
        assert set(model.replay_buffer.sample(200).rewards.ravel().tolist()) == {-1, 0}


@pytest.mark.parametrize("name", ["bisam/Maze-v0", "bisam/KeyDoor-v0"])
def test_held_out_pairs_never_come_up_in_training(name):
    def pairs(options):
        resets = (env.reset(seed=seed, options=options)[0] for seed in range(500))
        return {(each["achieved_goal"].tobytes(), each["desired_goal"].tobytes()) for each in resets}

    with gymnasium.make(name) as env:
        trained_on, held_out = pairs(None), pairs({"held_out": True})
    assert len(held_out) > 60
    assert not trained_on & held_out


def test_the_door_opens_only_to_the_key():
    up, right, down, left = range(4)
    to_door = [up] * 4 + [down] * 2 + [right] * 5
    with gymnasium.make("bisam/KeyDoor-v0") as env:
        for route, column in (([up] * 4 + [right] * 3 + to_door, 3), ([left] * 3 + [down] * 4 + to_door, 5)):
            env.reset(seed=0)
            assert [env.step(action)[0] for action in route][-1]["achieved_goal"][5:].argmax() == column
