"""Named arrays with a JSON description, stored as safetensors so that loading runs no code."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from .errors import InputError
from .files import VERSION_KEY, check_version, write_bytes

Array = NDArray[Any]


def write_arrays(path: Path, arrays: Mapping[str, Array], about: Mapping[str, Any], version: int) -> None:
    """Stores arrays with the JSON values `about` them, and a checksum."""
    arrays = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    checksums = {"sha256": _digest(arrays, about), "layout_sha256": _layout_digest(arrays)}
    # One metadata key, because safetensors writes several in a random order.
    header = json.dumps({VERSION_KEY: version, **checksums, "about": about})
    write_bytes(path, safetensors.numpy.save(arrays, metadata={"bisam": header}))


def read_arrays(path: Path, newest_version: int) -> tuple[dict[str, Array], dict[str, Any]]:
    """The arrays and what is said about them. A damaged file is refused."""
    if not path.is_file():
        raise InputError(f"{path} does not exist")
    try:
        with safetensors.safe_open(path, framework="numpy") as file:
            header = json.loads((file.metadata() or {}).get("bisam", "{}"))
            check_version(path, header.get(VERSION_KEY), newest_version)
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (not a dict)
    except (safetensors.SafetensorError, ValueError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is truncated or damaged: {error}") from error
    if header.get("sha256") != _digest(arrays, header.get("about")):
        raise InputError(f"{path} is damaged: its contents do not match its checksum")
    # The first release wrote none.
    if header.get("layout_sha256", layout := _layout_digest(arrays)) != layout:
        raise InputError(f"{path} is damaged: its arrays' types or shapes do not match its checksum")
    return arrays, header["about"]


def all_finite(arrays: Iterable[Array]) -> bool:
    """Whether no array holds a NaN or an infinity."""
    return all(np.isfinite(array).all() for array in arrays)


def _digest(arrays: Mapping[str, Array], about: object) -> str:
    digest = hashlib.sha256(json.dumps(about, sort_keys=True).encode())
    for name in sorted(arrays):
        digest.update(name.encode() + arrays[name].tobytes())
    return digest.hexdigest()


def _layout_digest(arrays: Mapping[str, Array]) -> str:
    layout = {name: (array.dtype.name, array.shape) for name, array in arrays.items()}
    return hashlib.sha256(json.dumps(layout, sort_keys=True).encode()).hexdigest()
