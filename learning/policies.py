"""Stored policies: in run folders, in bundles, and shipped with the package."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..core.arrays import all_finite, read_arrays, write_arrays
from ..core.errors import InputError
from ..core.files import opening_comment
from ..core.keys import dotted_keys, merge, with_keys
from ..core.schema import SETTINGS_VERSION, idle_among, refuse_idle
from ..sim_configs import CONFIG_NAME, config_files, load_config
from .algorithms import KINDS, algorithm_of
from .algorithms.protocol import Algorithm, Snapshot
from .config import TRAINING_USES, RunConfig, Use

POLICY_VERSION = 1
POLICY_NAME = "policy.safetensors"
UNLEARNED_SOURCES = ("none", "model")
_FLAG_KEYS = {
    "physics.engine": "--engine (physics.engine) is for walking robots",
    "device": "--device (device) is for the learners that use torch",
}
_SHIPPED = Path(__file__).parent / "shipped"


@dataclass(frozen=True)
class StoredPolicy:
    """A policy as it was read, with its config."""

    table: dict[str, Any]  # the config that it was made with
    snapshot: Snapshot
    folder: Path | None = None

    def load(self) -> Any:
        """As a policy of its algorithm's type."""
        return algorithm_of(self.table).load(self.snapshot)


def shipped_policies() -> dict[str, str]:
    """Each shipped policy's name, and the command that made it, which opens its config."""
    paths = sorted(_SHIPPED.glob(f"*/{CONFIG_NAME}"))
    return {path.parent.name: opening_comment(path) for path in paths}


def open_policy(name: str | Path) -> StoredPolicy:
    """A run folder, a bundle, a shipped policy's name, or `none` or `model`."""
    if name in UNLEARNED_SOURCES:
        return StoredPolicy({"kind": "crawl"}, Snapshot(about={"source": name}))
    folder = Path(name)
    if not (folder / CONFIG_NAME).is_file() and name in shipped_policies():
        folder = _SHIPPED / name
    if not (folder / CONFIG_NAME).is_file():
        problem = f"has no {CONFIG_NAME}" if folder.is_dir() else "is not a folder"
        raise InputError(
            f"{name} {problem}. A policy is a run folder, a bundle or one of: "
            f"{', '.join([*shipped_policies(), *UNLEARNED_SOURCES])}"
        )
    table, version = load_config(folder / CONFIG_NAME)
    if (folder / "controller.json").exists():
        from .walking.policy import read_bundle  # needs CasADi

        table, snapshot = read_bundle(folder, table)
        return StoredPolicy(_upgraded(table, version), snapshot, folder)
    table = _upgraded(table, version)
    return StoredPolicy(table, _read_policy(folder / POLICY_NAME, table), folder)


def _read_policy(path: Path, table: Mapping[str, Any]) -> Snapshot:
    policy = Snapshot(*read_arrays(path, POLICY_VERSION))
    if "trainer" in policy.about:
        raise InputError(f"{path} is a checkpoint, and not a policy")
    if not algorithm_of(table).owns(policy, table):
        # With no config to go by, a learner owns any whole policy of its own.
        makers = [name for name in KINDS if algorithm_of({"kind": name}).owns(policy, {"kind": name})]
        name = table.get("kind", "crawl")
        if name in makers:
            raise InputError(f"{path} is from another run: it was not trained as {CONFIG_NAME} says")
        found = f"a policy of kind {' or '.join(makers)}" if makers else "no whole policy of any kind"
        raise InputError(f"{path} holds {found}, but the {CONFIG_NAME} beside it is of kind {name}")
    if any(array.dtype.kind != "f" for array in policy.arrays.values()):
        raise InputError(f"{path} is damaged: its weights are not floating-point numbers")
    if not all_finite(policy.arrays.values()):
        raise InputError(f"{path} holds weights that are not finite")
    return policy


def read_run_config(folder: Path) -> dict[str, Any]:
    """A run's config as plain data, in the present format."""
    return _upgraded(*load_config(folder / CONFIG_NAME))


def read_config(name: str | Path) -> dict[str, Any]:
    """A config that lists its settings in full, as a run's does, keeps the behaviour of its format.

    One that leaves tables out asks for the defaults, and so for those of newer settings too.
    """
    table, version = load_config(name)
    upgraded = _upgraded(table, version)
    needed = algorithm_of(table).config.top_keys().keys() - {"robot"}  # a shipped policy's names none
    return upgraded if version < SETTINGS_VERSION and upgraded.keys() >= needed else table


def is_resolved(table: Mapping[str, Any]) -> bool:
    """Whether a file lists its keys as a run's or a bundle's does, so that a key in it shows no intent."""
    has_all_runs_keys = table.keys() >= RunConfig.model_fields.keys()
    return has_all_runs_keys and 2 * len(table) > len(algorithm_of(table).config.top_keys())


def choices(config: str | None, changes: Mapping[str, Any]) -> tuple[set[str], dict[str, Any]]:
    """The arguments of `keeping`: the dotted keys that were typed, and the resolved file among `config`'s."""
    named, resolved = set(dotted_keys(changes)), {}
    for file in config_files(config) if config else ():
        if is_resolved(file.table):
            resolved = file.table
        else:
            named.update(dotted_keys(file.table))
    return named, resolved


def _upgraded(table: dict[str, Any], version: int) -> dict[str, Any]:
    return table if version == SETTINGS_VERSION else algorithm_of(table).config.upgraded(table, version)


def write_policy(folder: Path, policy: Snapshot) -> None:
    """Stores a policy in a run or a bundle."""
    write_arrays(folder / POLICY_NAME, policy.arrays, policy.about, POLICY_VERSION)


def load_policy(name: str | Path) -> Callable[[Any], Any]:
    """A run folder, bundle or shipped policy, as a function from an observation, or a batch, to the greedy action."""
    if (name := os.fspath(name)) in UNLEARNED_SOURCES:
        raise InputError(f"the `{name}` shift is part of the controller and has no actor")
    return open_policy(name).load()


def resolve(
    config: str | None,
    policy: StoredPolicy | None,
    changes: Mapping[str, Any],
    use: Use | None = None,
    has_agent: bool = False,
) -> tuple[Algorithm[Any, Any], Any]:
    """The algorithm and checked config that a command runs with.

    Without `config`, that is the policy's own. With it, the policy keeps only what makes it walk or
    act as it learned to, where `config` is silent. The dotted keys in `changes` come last.
    Given a `use`, it refuses keys that would have no effect on that. `has_agent` says that a caller's function will act.
    """
    table = policy.table if policy else {}
    given = {} if config is None else read_config(config)
    if policy:
        table = algorithm_of(table).config.carried_to(table, with_keys(given, changes))
    if config is not None:
        algorithm = algorithm_of(with_keys(given, changes))
        if policy and algorithm is not algorithm_of(table):
            if not (_walks(algorithm) and _walks(algorithm_of(table))):
                raise InputError(
                    f"{config} is of kind {given.get('kind', 'crawl')}, and the policy of kind {table['kind']}"
                )
            given = _world_of_walk(config, given, algorithm) | {"kind": table["kind"]}
            algorithm = algorithm_of(table)
        table = merge({key: value for key, value in table.items() if key in algorithm.policy_keys}, given)
    table = with_keys(table, changes)
    algorithm = algorithm_of(table)
    if policy and algorithm is not algorithm_of(policy.table):
        raise InputError(f"kind cannot be changed; the policy is of kind {policy.table['kind']}")
    for key, users in _FLAG_KEYS.items():
        if key in changes and key.partition(".")[0] not in algorithm.config.top_keys():
            raise InputError(f"{users}, and this is of kind {table.get('kind', 'crawl')}")
    settings = algorithm.config.parse(table).keeping(*choices(config, changes))
    if use:
        refuse_idle(idle_choices(settings, config, policy, changes, use, has_agent))
    return algorithm, settings


def idle_choices(
    settings: RunConfig,
    config: str | None,
    policy: StoredPolicy | None,
    changes: Mapping[str, Any],
    use: Use,
    has_agent: bool = False,
) -> dict[str, str]:
    """The user's keys that would have no effect on `settings`, which the other arguments resolved to, and why.

    A file serves many commands, so a key in it counts only if training with that file alone would ignore it too.
    """
    named, changed = choices(config, changes)[0], dotted_keys(changes)
    idle = settings.idle_keys(named, use in TRAINING_USES)
    found = {
        key: cause
        for key, cause in idle_among(
            changed, idle | settings.idle_in(use, has_agent or policy is not None)
        ).items()
        # One that is needed for the others to be valid has an effect.
        if _valid(config, policy, {other: value for other, value in changed.items() if other != key})
    }
    file = config_files(config)[-1] if config else None
    if file is None or file.is_preset or is_resolved(file.table):
        return found
    typed = idle_among(dotted_keys(file.table).keys() - changed.keys(), idle)
    if typed and (alone := _valid(config, None, {})):
        typed = idle_among(typed, alone.idle_keys(choices(config, {})[0], training=True))
    return found | {f"{key} in {config}": cause for key, cause in typed.items()}


def _valid(config: str | None, policy: StoredPolicy | None, changes: Mapping[str, Any]) -> RunConfig | None:
    try:
        return resolve(config, policy, changes)[1]
    except InputError:
        return None


def _walks(algorithm: Algorithm[Any, Any]) -> bool:
    from .walking.config import WalkRun  # needs CasADi

    return issubclass(algorithm.config, WalkRun)


def _world_of_walk(name: str, given: dict[str, Any], algorithm: Algorithm[Any, Any]) -> dict[str, Any]:
    """Any walking policy can walk in the world of any walking config."""
    from ..tasks.gait.config import WalkConfig  # needs CasADi

    algorithm.config.parse(given, name)
    return {key: value for key, value in given.items() if key in WalkConfig.top_keys()}
