"""Gymnasium spaces as JSON, so that a stored policy needs no environment."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import Env, Space, spaces

from ...core.errors import InputError


def space_to_json(space: Space[Any]) -> dict[str, Any]:
    """Describes a space as JSON. Bounds are text, since JSON has no infinity."""
    if isinstance(space, spaces.Box):
        return {"type": "box", "shape": list(space.shape), "dtype": str(space.dtype)} | {
            name: [repr(float(value)) for value in np.ravel(getattr(space, name))] for name in ("low", "high")
        }
    if isinstance(space, spaces.Discrete):
        return {"type": "discrete", "n": int(space.n), "start": int(space.start)}
    if isinstance(space, spaces.MultiBinary):
        return {"type": "binary", "shape": list(space.shape)}
    if isinstance(space, spaces.MultiDiscrete):
        return {"type": "counts", "nvec": space.nvec.tolist(), "start": space.start.tolist()}
    if isinstance(space, spaces.Tuple):
        return {"type": "tuple", "items": [space_to_json(item) for item in space.spaces]}
    if isinstance(space, spaces.Dict):
        return {"type": "dict", "items": [[name, space_to_json(item)] for name, item in space.items()]}
    raise InputError(f"no learner here handles a {type(space).__name__} space")


def space_from_json(table: dict[str, Any]) -> Space[Any]:
    """Rebuilds the space that `space_to_json` described."""
    match table["type"]:
        case "box":
            low, high = (
                np.array(table[name], float).reshape(table["shape"]).astype(table["dtype"])
                for name in ("low", "high")
            )
            return spaces.Box(low, high, dtype=np.dtype(table["dtype"]).type)
        case "discrete":
            return spaces.Discrete(table["n"], start=table["start"])
        case "binary":
            return spaces.MultiBinary(table["shape"])
        case "counts":
            return spaces.MultiDiscrete(table["nvec"], start=table["start"])
        case "tuple":
            return spaces.Tuple([space_from_json(item) for item in table["items"]])
        case _:
            return spaces.Dict([(name, space_from_json(item)) for name, item in table["items"]])


def _form_of(table: Any) -> Any:
    """A space's JSON without its bounds and number types: what must match for a policy to fit."""
    if isinstance(table, dict):
        return {key: _form_of(value) for key, value in table.items() if key not in ("low", "high", "dtype")}
    return [_form_of(item) for item in table] if isinstance(table, list) else table


def spaces_to_json(observations: Space[Any], actions: Space[Any]) -> dict[str, Any]:
    """Describes both spaces, under the keys that a stored policy uses."""
    return {"observations": space_to_json(observations), "actions": space_to_json(actions)}


def require_fit(stored: Mapping[str, Any], env: Env[Any, Any]) -> None:
    """Refuses an environment whose spaces differ from a stored policy's `spaces_to_json`."""
    for name, table in spaces_to_json(env.observation_space, env.action_space).items():
        if _form_of(table) != _form_of(stored[name]):
            raise InputError(
                f"the policy does not fit this environment: it was made for the {name} "
                f"{space_from_json(stored[name])}, not {space_from_json(table)}"
            )
