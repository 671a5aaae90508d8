"""Write the README's animation: the demo's video of the shipped crawl, drawn large and scaled down."""

import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from imageio_ffmpeg import get_ffmpeg_exe

from bisam.learning.policies import open_policy, resolve
from bisam.learning.walking.policy import controller_of
from bisam.viewer.walk.side_by_side import film_side_by_side

SHRINK = "fps=12.5,scale=880:-1:flags=area,split[a][b];[a]palettegen=64[p];[b][p]paletteuse=dither=none"

if __name__ == "__main__":
    policy = open_policy("crawl")
    _, config = resolve(None, policy, {})
    with TemporaryDirectory() as folder:
        video, gif = Path(folder, "large.mp4"), Path(__file__).parents[1] / "docs" / "crawl.gif"
        film_side_by_side(
            config.walk,
            controller_of(config, policy.snapshot),
            config.walk.commanded_gait.period_s,
            video,
            lambda: False,
            (880, 600),
        )
        subprocess.run([get_ffmpeg_exe(), "-v", "error", "-y", "-i", video, "-vf", SHRINK, gif], check=True)
