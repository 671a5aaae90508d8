"""Reads a user's height map, from a grey PNG or a NumPy file."""

import io
from functools import lru_cache
from pathlib import Path

import numpy as np

from ..core.arrays import Array
from ..core.errors import InputError
from ..core.files import read_bytes

_MOST_SIDE, MOST_BYTES, _MOST_RANGE_M = 1025, 16 * 2**20, 100.0


def is_picture(file: str) -> bool:
    """Whether its heights are shades, which `terrain.height` scales. A NumPy file's are metres."""
    return not file.lower().endswith(".npy")


def read_heightmap(file: str, white_m: float) -> Array:
    """Heights in metres, as [y, x]. The file's first row lies furthest along +y, as on a map."""
    try:
        heights = _decoded(read_bytes(Path(file), MOST_BYTES), is_picture(file))
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        raise InputError(f"terrain.file = {file}: {error}") from error
    return heights[::-1] * (white_m if is_picture(file) else 1)


@lru_cache(maxsize=2)
def _decoded(data: bytes, picture: bool) -> Array:
    return _shades(data) if picture else _metres(data)


def _require_size(shape: tuple[int, ...]) -> None:
    if len(shape) != 2 or min(shape) < 2 or max(shape) > _MOST_SIDE:
        raise ValueError(f"it must have 2 to {_MOST_SIDE} rows and columns, and its shape is {shape}")


def _shades(data: bytes) -> Array:
    from PIL import PngImagePlugin

    if not data.startswith(b"\x89PNG"):
        raise ValueError("it must be a PNG picture, or a NumPy file whose name ends in .npy")
    picture = PngImagePlugin.PngImageFile(io.BytesIO(data))
    _require_size(picture.size[::-1])
    if picture.mode.startswith("I"):
        return np.asarray(picture) / (2**16 - 1)
    pixels = np.asarray(picture.convert("RGBA"))
    if np.ptp(pixels[..., :3], axis=2).any():
        raise ValueError("it has colours, which give no height; save it in shades of grey")
    if (pixels[..., 3] < 255).any():
        raise ValueError("it has transparent pixels, which give no height")
    return pixels[..., 0] / 255


def _metres(data: bytes) -> Array:
    file, npy = io.BytesIO(data), np.lib.format
    read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
    shape, _, kind = read_header(file)
    _require_size(shape)
    if kind.kind not in "fiu":
        raise ValueError(f"it must hold real numbers, not {kind}")
    heights = np.load(io.BytesIO(data)).astype(float)
    if len(gaps := np.argwhere(~np.isfinite(heights))):
        raise ValueError(f"the height in row {gaps[0, 0]}, column {gaps[0, 1]} is not a finite number")
    if np.ptp(heights) > _MOST_RANGE_M:
        raise ValueError(
            f"its heights span {np.ptp(heights):g}; they must be metres, within {_MOST_RANGE_M:g}"
        )
    return heights
