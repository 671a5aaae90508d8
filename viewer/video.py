"""Writing pictures to an MP4 or GIF file as they come."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

import imageio_ffmpeg
import numpy as np

from ..core.arrays import Array
from ..core.errors import BisamError, InputError
from ..core.files import replacing
from ..core.messages import status

# ffmpeg picks a GIF's palette anew for each frame, so that no frame needs to wait in memory.
_GIF_FILTER = "split[a][b];[a]palettegen=stats_mode=single[p];[b][p]paletteuse=new=1:dither=none"
_OPTIONS: dict[str, dict[str, Any]] = {
    ".mp4": {"quality": 7, "macro_block_size": 2},
    ".gif": {
        "codec": "gif",
        "pix_fmt_out": "pal8",
        "quality": None,
        "macro_block_size": 1,
        "output_params": ["-vf", _GIF_FILTER],
    },
}


def check_video_name(path: Path) -> None:
    """Refuses a name that is no video's."""
    if path.suffix.lower() not in _OPTIONS or path.is_dir():
        raise InputError(f"--video {path}: must be a file that ends in {' or '.join(_OPTIONS)}")


@contextmanager
def video_file(path: Path, frames_per_s: int) -> Iterator[Callable[[Array], None]]:
    """Yields a function that adds a picture."""
    check_video_name(path)
    writers: list[Any] = []
    frames = count(1)
    with replacing(path) as scratch:
        scratch.touch()  # fail now if the folder cannot be written to

        def add(picture: Array) -> None:
            if not writers:
                size = picture.shape[1], picture.shape[0]
                options = _OPTIONS[path.suffix.lower()]
                writers.append(
                    imageio_ffmpeg.write_frames(
                        str(scratch.resolve()), size, fps=frames_per_s, ffmpeg_log_level="error", **options
                    )
                )
                writers[0].send(None)
            writers[0].send(np.ascontiguousarray(picture))
            status(f"filmed {next(frames) / frames_per_s:.1f} s")

        try:
            yield add
        finally:
            for writer in writers:
                writer.close()
        if not scratch.stat().st_size:
            raise BisamError(f"{path} was not written, because there were no frames")
