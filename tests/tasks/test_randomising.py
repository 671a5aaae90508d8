"""A key that the user sets holds in every episode of `bisam/Walk-v0`, and the others are still drawn."""

from contextlib import closing

import gymnasium
import numpy as np
import pytest
from helpers import trained

from bisam.core.errors import InputError
from bisam.core.keys import dotted_keys
from bisam.learning.policies import open_policy, resolve
from bisam.learning.runs.folder import create_run, write_config
from bisam.learning.runs.training import resumed_config
from bisam.tasks.gait.randomising import DRAWN_KEYS
from bisam.tasks.gait.walk_env import WalkTask

SMALL = {"learner.envs": 2, "learner.horizon": 32, "workers": 1, "physics.engine": "mujoco", "steps": 64}
DEFAULTS = dotted_keys(WalkTask.parse({}).model_dump())


def values_drawn(config, episodes=60):
    """The set of values that each key takes."""
    rng, draw, rows = np.random.default_rng(0), config.task.randomise, []
    for _ in range(episodes):
        changes = draw.draw_world(config.world, 1, rng) | {"command": draw.draw_command(config.command, rng)}
        rows.append(
            dotted_keys({name: table.model_dump() for name, table in changes.items() if name != "seed"})
        )
    return {key: {row[key] for row in rows} for key in rows[0]}


def keys_drawn(config):
    given = dotted_keys(config.model_dump())
    return {key for key, values in values_drawn(config).items() if values != {given[key]}}


def test_with_no_key_set_all_are_drawn():
    assert keys_drawn(resolve("gait-ppo", None, {})[1]) == DRAWN_KEYS


@pytest.mark.parametrize("key", sorted(DRAWN_KEYS))
def test_a_key_holds_even_at_its_default_and_the_others_are_still_drawn(key):
    assert keys_drawn(resolve("gait-ppo", None, {key: DEFAULTS[key]})[1]) == DRAWN_KEYS - {key}


def test_a_key_that_is_never_drawn_holds_beside_those_that_are():
    assert values_drawn(resolve("gait-ppo", None, {"pushes.duration_s": 0.3})[1])["pushes.duration_s"] == {
        0.3
    }


def test_stairs_that_were_asked_for_are_never_level():
    assert 0 not in values_drawn(resolve("gait-ppo", None, {"terrain.kind": "stairs"})[1])["terrain.height"]


def test_keys_hold_from_a_file_from_the_files_that_it_extends_and_as_whole_tables(tmp_path):
    (tmp_path / "base.toml").write_text('extends = "gait-ppo"\n[terrain]\nkind = "flat"')
    (tmp_path / "mine.toml").write_text('extends = "base.toml"\ncommand.vy = 0')
    config = resolve(str(tmp_path / "mine.toml"), None, {"payload": {"mass": 0}})[1]
    assert keys_drawn(config) == DRAWN_KEYS - {"terrain.kind", "command.vy", "payload.mass"}


def test_a_runs_own_config_fixes_only_what_was_set_or_has_been_edited(tmp_path):
    config, path = resolve("gait-ppo", None, {"payload.mass": 0})[1], tmp_path / "config.toml"
    write_config(tmp_path, config)
    (tmp_path / "child.toml").write_text('extends = "config.toml"\ncommand.vy = 0')
    assert resolve(str(path), None, {})[1].task.randomise.fixed == ["payload.mass"]
    assert resolve(str(tmp_path / "child.toml"), None, {})[1].task.randomise.fixed == [
        "command.vy",
        "payload.mass",
    ]
    path.write_text(path.read_text().replace('kind = "flat"', 'kind = "stairs"'))
    assert resolve(str(path), None, {})[1].task.randomise.fixed == ["payload.mass", "terrain.kind"]


def test_a_policy_to_start_from_fixes_nothing():
    policy = open_policy("gait-ppo")
    assert keys_drawn(resolve("gait-ppo", policy, {})[1]) == DRAWN_KEYS
    assert keys_drawn(resolve(str(policy.folder / "config.toml"), None, {})[1]) == DRAWN_KEYS


def test_a_resumed_run_holds_the_same_keys_and_takes_no_further_one(tmp_path):
    algorithm, config = resolve("gait-ppo", None, SMALL | {"terrain.kind": "flat"})
    with closing(algorithm.trainer(config, None)) as trainer:
        create_run(tmp_path / "run", config, trainer)
    for repeated in ((None, {}), ("gait-ppo", {"terrain.kind": "flat"})):
        assert keys_drawn(resumed_config(tmp_path / "run", *repeated)[1]) == DRAWN_KEYS - {"terrain.kind"}
    with pytest.raises(InputError, match=r"trained with randomise\.fixed"):
        resumed_config(tmp_path / "run", None, {"payload.mass": 0})


def test_the_environment_walks_on_what_its_settings_say():
    settings = {"physics.engine": "mujoco", "terrain": {"kind": "stairs", "height": 0.05}, "command.vx": 0.1}
    with closing(gymnasium.make("bisam/Walk-v0", settings=settings)) as env:
        for seed in range(4):
            env.reset(seed=seed)
            assert env.unwrapped.walk.robot.ground.height_at(np.array([20.0, 0, 0])) == pytest.approx(0.4)
            assert env.unwrapped.walk.controller.commanded.vx == pytest.approx(0.1)


@pytest.mark.parametrize("name", ["bisam/Walk-v0", "bisam/Crawl-v0"])
def test_a_seed_among_the_settings_fixes_the_episodes(name):
    def first_observation(seed):
        with closing(gymnasium.make(name, settings={"physics.engine": "mujoco", "seed": seed})) as env:
            return env.reset()[0].tolist()

    assert first_observation(1) == first_observation(1) != first_observation(2)


def test_the_workers_train_on_the_keys_that_were_set():
    plain, fixed = (trained("gait-ppo", SMALL | keys)[1] for keys in ({}, {"command.vx": 0.3}))
    assert not np.array_equal(plain.arrays["weight.0"], fixed.arrays["weight.0"])
