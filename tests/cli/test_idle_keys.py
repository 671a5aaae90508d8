"""A key or flag that would have no effect is refused, and one that has an effect is not."""

import re
import shlex
from typing import get_args

import gymnasium
import numpy as np
import pytest
from helpers import ROOT, bisam, config_and_spec, trained

from bisam.core.errors import InputError
from bisam.core.keys import dotted_keys
from bisam.core.schema import idle_among
from bisam.learning.algorithms.tabular.config import UpdateRule
from bisam.learning.policies import open_policy, resolve, shipped_policies
from bisam.learning.runs.folder import write_config
from bisam.sim_configs import parse_assignments, presets
from bisam.tasks.gait.walk import SimulatedWalk


def resolved(use, subject, keys):
    """`subject` is a config, a policy after `+`, or both."""
    config, _, policy = subject.partition("+")
    return resolve(
        config or None, open_policy(policy) if policy else None, parse_assignments(keys.split()), use
    )[1]


@pytest.mark.parametrize("use", ["eval", "sim", "export"])
@pytest.mark.parametrize("name", shipped_policies())
def test_every_learner_key_is_refused_where_nothing_learns(name, use):
    policy = open_policy(name)
    tables = ("steps", "learner", "reward", "randomise", "network", "her", "test", "demonstrations", "device")
    keys = dotted_keys({table: policy.table[table] for table in tables if table in policy.table})
    with pytest.raises(InputError) as refusal:
        resolve(None, policy, keys, use)
    assert str(refusal.value).splitlines() == [
        f"{key} would have no effect: only training reads it" for key in sorted(keys)
    ]


@pytest.mark.parametrize(
    ("use", "subject", "keys", "cause"),
    [
        ("sim", "crawl", "terrain.height=0.06", "needs terrain.kind = rough or stairs"),
        ("sim", "crawl", "terrain.file=map.png", "needs terrain.kind = heightmap"),
        ("sim", "crawl", "terrain.slope_deg=5", "needs terrain.kind = slope"),
        ("train", "crawl", "terrain.kind=slope terrain.tread_m=0.3", "that is slope"),
        ("sim", "+gait-ppo", "terrain.height=0.06", "that is flat"),
        ("sim", "trot", "pushes.every_s=2", "pushes.impulse_n_s is 0"),
        ("eval", "+crawl", "payload.position=[0,0,0.1]", "payload.mass is 0"),
        ("eval", "+crawl", "trot.period_s=0.4", "command.gait is crawl"),
        ("sim", "trot", "gait.period_s=5", "command.gait is trot"),
        ("train", "trot", "correction.shift_m=0.1", "network of gait-ppo"),
        ("sim", "gait-ppo", "correction.shift_m=0.1", "no --policy"),
        ("train", "crawl", "reward.rates=1", "the crawl has no such term"),
        ("train", "gait-ppo", "payload.mass=1 randomise.payload_kg=[0,1]", "which you have set"),
        ("train", "gait-ppo", "randomise.enabled=false randomise.vx=[0,0.1]", "enabled is false"),
        ("train", "gait-ppo", "terrain.kind=stairs randomise.rough_m=0.1", "stairs in every episode"),
        ("train", "gait-ppo", "trot.offsets=[0,0.4,0.5,0] symmetric=true", "half a cycle"),
        ("train on robot", "crawl+crawl", "payload.mass=1", "this robot is real"),
        ("drive", "+crawl", "servos.strength=0.5", "this robot is real"),
        ("suite", "+trot", "terrain.friction=0.5", "each course"),
        ("suite", "+trot", "command.vx=0.2", "each course"),
        ("replay", "crawl", "physics.engine=mujoco", "simulates nothing"),
        ("replay", "crawl", "seed=1", "rough ground"),
        ("serve", "+crawl", "gait.period_s=5", "set it there"),
        ("plot", "+crawl", "command.vx=0.01", "follows the recording"),
        ("plot recordings", "+crawl", "payload.mass=1", "nothing is simulated"),
        ("train", "dqn", "her.strategy=final", "not a goal environment"),
        ("train", "dqn", "learner.noise=0.1", "discrete actions"),
        ("train", "ddpg", "network.one_per_action=true", "continuous actions"),
        ("train", "ppo", "episode_limit=10", "own limit of 200"),
        ("train", "her", "her.strategy=off her.share=0.5", "her.strategy is off"),
        ("train", "her", "demonstrations.weight=1", "episodes is 0"),
        ("train", "her", "test.episodes=0 test.keep_best=true", "test.episodes is 0"),
        ("train", "reach+reach", "learner.warm_up=5", "--init"),
        ("ablate", "point-world", "her.strategy=final", "each strategy"),
        ("export", "+reach", "kind=deep", "keeps its kind"),
        ("train", "cliff", "exploration.k_end=3", "rule is epsilon"),
        ("sim", "cliff", "learner.discount=0.5", "only training"),
        ("sim", "+elevator", "dispatcher=sector", "without --policy"),
        ("sim", "+backgammon", "plies=2", "network alone"),
        ("eval", "+backgammon", "episode_limit=5", "no environment"),
    ],
)
def test_an_idle_key_is_refused_with_the_cause(use, subject, keys, cause):
    key = keys.split()[-1].partition("=")[0]
    with pytest.raises(InputError, match=f"^{key} would have no effect: .*{cause}"):
        resolved(use, subject, keys)


@pytest.mark.parametrize(
    ("use", "subject", "keys"),
    [
        ("sim", "crawl", "terrain.kind=flat terrain.height=0.06"),
        ("sim", "crawl", "payload.mass=0 payload.position=[0,0,0.1]"),
        ("sim", "crawl-payload", "payload.position=[0,0,0.1]"),
        ("train", "gait-ppo", "terrain.height=0.06 payload.position=[0,0,0.1] pushes.every_s=3"),
        ("sim in window", "+crawl", "trot.period_s=0.4"),
        ("export", "+crawl", "trot.period_s=0.4"),
        ("eval", "+gait-ppo", "correction.shift_m=0.01"),
        ("suite", "+crawl", "servos.strength=0.9 command.gait=trot"),
        ("replay", "crawl", "terrain.kind=rough seed=1 payload.mass=1"),
        ("serve", "+crawl", "control.rate_hz=30 safety.stale_s=0.1"),
        ("eval", "cliff", "learner.discount=0.5 episode_limit=10"),
        ("eval", "+backgammon", "plies=2"),
    ],
)
def test_a_key_that_counts_is_taken(use, subject, keys):
    values = dotted_keys(resolved(use, subject, keys).model_dump(mode="json"))
    assert values.items() >= parse_assignments(keys.split()).items()


def test_a_file_may_hold_what_any_command_reads_but_not_what_none_does(tmp_path):
    (path := tmp_path / "mine.toml").write_text(
        'extends = "crawl"\nlearner.actor_rate = 0.5\nterrain.height = 0.06'
    )
    with pytest.raises(InputError, match=r"^terrain\.height in .*mine\.toml would have no effect[^\n]*$"):
        resolve(str(path), None, {}, "sim")
    config = resolve(str(path), None, {"terrain.kind": "stairs"}, "sim")[1]
    write_config(tmp_path, config)
    assert (
        resolve(str(tmp_path / "config.toml"), None, {"terrain.kind": "slope"}, "sim")[1].world.terrain.height
        == 0.06
    )


def test_an_environment_refuses_idle_settings_too():
    with pytest.raises(InputError, match=r"terrain\.height would have no effect"):
        gymnasium.make("bisam/Crawl-v0", settings={"terrain.height": 0.06})


_TABULAR = {
    "learner.rate": 0.3, "learner.rate_halving": 2, "learner.trace_decay": 0.3, "learner.traces": "accumulating",
    "learner.offline": True, "learner.n": 2, "learner.planning": 1, "learner.model_memory": 1,
    "learner.curiosity": 0.1, "learner.initial_value": 1, "exploration.epsilon_end": 0.9, "exploration.k_end": 5,
}  # fmt: skip


@pytest.mark.parametrize("algorithm", get_args(UpdateRule))
def test_a_tabular_key_is_idle_exactly_if_it_leaves_the_table_as_it_is(algorithm):
    base = {"learner.algorithm": algorithm, "steps": 300, "learner.rate": 0.5, "learner.trace_decay": 0.8}
    base |= {"learner.planning": 3, "task.step_reward": -1}
    base["steps"] = 5 if algorithm == "value-iteration" else 300
    config, policy, _ = trained("grid", base)
    unchanged = {
        key
        for key, value in _TABULAR.items()
        if np.array_equal(trained("grid", base | {key: value})[1].arrays["q"], policy.arrays["q"])
    }
    assert unchanged == idle_among(_TABULAR, config.idle_keys((), training=True)).keys()


@pytest.mark.parametrize("policy", ["crawl", "trot"])
def test_the_other_gaits_keys_do_leave_a_walk_as_it_is(policy):
    def walked(changes):
        config, spec = config_and_spec(policy, changes | {"physics.engine": "mujoco"})
        with SimulatedWalk(config, spec, np.random.default_rng(0)) as walk:
            walk.run(3)
            return walk.robot.truth.tolist()

    config = config_and_spec(policy)[0]
    values = dotted_keys(config.model_dump())
    idle = [
        key for key in idle_among(values, config.walk.other_gaits_keys()) if isinstance(values[key], float)
    ]
    assert len(idle) > 5
    assert walked({key: 0.98 * values[key] for key in idle}) == walked({})


def _documented_commands():
    root = ROOT
    text = "\n".join(path.read_text("utf-8") for path in (root / "README.md", *root.glob("docs/*.md")))
    for use, line in re.findall(r"bisam (train|sim|eval) ([^`#\n|]*--set [^`#\n|]*)", text):
        words = shlex.split(line)
        keys = [words[index + 1] for index, word in enumerate(words) if word == "--set"]
        if not re.search(
            r"=(ID|N)\b|\.toml|\.txt|:", " ".join(keys)
        ):  # placeholders, and the user's own files
            named = next(
                (words[words.index(flag) + 1] for flag in ("--policy", "--init") if flag in words), ""
            )
            policy = words[0] if use == "eval" else named
            yield use, words[0] if use != "eval" and words[0] in presets() else None, policy, keys


def test_the_commands_in_the_docs_set_no_idle_key():
    commands = list(_documented_commands())
    assert len(commands) > 15
    for use, config, policy, keys in commands:
        stored = policy and open_policy(policy if policy in shipped_policies() else "crawl")
        resolve(config, stored or None, parse_assignments(keys), use)


@pytest.mark.parametrize(
    "command",
    [
        "eval crawl --set learner.actor_rate=0.5",
        "eval trot --suite --set pushes.impulse_n_s=5",
        "eval crawl --force",
        "eval trot --suite --force",
        "eval crawl --seed 1 --set seed=2",
        "train crawl --init crawl --resume --out run",
        "train cliff --set learner.planning=5",
        "train crawl --init crawl --port none --set terrain.kind=slope",
        "demo --set terrain.height=0.1",
        "ablate --set test.keep_best=true",
        "ablate --force",
        "sweep cliff --vary learner.n=2,3",
        "sweep cliff --set learner.rate=0.1 --vary learner.rate=0.2,0.3",
        "rank start 4-1 --seed 1",
        "sim --headless --force",
        "run crawl --port none --force",
        "sim --policy crawl --headless --set learner.actor_rate=0.5",
        "sim --replay walk.csv --headless --engine mujoco",
        "sim --serve --headless --set command.vx=0.01",
        "export crawl --out bundle --set steps=5",
        "run crawl --port none --set payload.mass=1",
        "run crawl --port none --identify --seconds 5",
        "plot real.csv simulated.csv --engine mujoco",
        "plot real.csv --policy crawl --force",
        "compare runs --force",
        "import dog.urdf --out dog.toml --force",
    ],
)
def test_each_command_refuses_before_it_does_anything(command, tmp_path):
    assert "no effect" in bisam(*command.split(), status=2, cwd=tmp_path).stderr
    assert not list(tmp_path.iterdir())


def test_a_sweep_takes_a_key_that_only_some_of_its_runs_read(tmp_path):
    keys = ("--set", "learner.n=2", "--set", "steps=20", "--vary", "learner.algorithm=q-learning,n-step")
    bisam("sweep", "mitchell", "--seeds", 1, "--workers", 1, *keys, "--out", tmp_path)
    assert len(list(tmp_path.glob("*/seed-0"))) == 2


def test_another_length_in_a_file_is_not_passed_over_on_resuming(tmp_path):
    (path := tmp_path / "mine.toml").write_text('extends = "mitchell"\nsteps = 20')
    bisam("train", path, "--out", tmp_path / "run")
    path.write_text('extends = "mitchell"\nsteps = 40')
    assert "--set steps=N" in bisam("train", path, "--resume", "--out", tmp_path / "run", status=2).stderr


def test_value_iteration_has_nothing_to_show_in_a_window(tmp_path):
    assert "show nothing" in bisam("train", "value-iteration", "--gui", status=2, cwd=tmp_path).stderr
