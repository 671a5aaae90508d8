"""Write the README's animation: the shipped crawl beside the shipped run, drawn large and scaled down."""

import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from imageio_ffmpeg import get_ffmpeg_exe

from bisam.learning.policies import open_policy, resolve
from bisam.learning.walking.policy import controller_of
from bisam.viewer.walk.side_by_side import film_side_by_side

SHRINK = "scale=800:-1:flags=area,split[a][b];[a]palettegen=48[p];[b][p]paletteuse=dither=none"
WALKS = {
    "The learned crawl": ("crawl", {}),
    "The learned run, at 1.5 m/s": ("locomotion", {"command.vx": 1.5}),
}

if __name__ == "__main__":
    walks = {}
    for title, (name, settings) in WALKS.items():
        policy = open_policy(name)
        config = resolve(None, policy, settings)[1]
        walks[title] = config.walk, controller_of(config, policy.snapshot)
    with TemporaryDirectory() as folder:
        video, gif = Path(folder, "large.mp4"), Path(__file__).parents[1] / "docs" / "gaits.gif"
        film_side_by_side(walks, 4, video, lambda: False, (800, 560))
        subprocess.run([get_ffmpeg_exe(), "-v", "error", "-y", "-i", video, "-vf", SHRINK, gif], check=True)
