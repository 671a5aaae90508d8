"""A sweep with one worker and with two. Run it on idle cores."""

import subprocess
import sys
import time
from tempfile import TemporaryDirectory


def seconds(workers: int) -> float:
    with TemporaryDirectory() as folder:
        command = [
            "sweep",
            "crawl",
            "--seeds",
            "4",
            "--set",
            "steps=400",
            "--workers",
            str(workers),
            "--out",
            folder,
        ]
        started = time.perf_counter()
        subprocess.run([sys.executable, "-m", "bisam.cli", *command], check=True, capture_output=True)
        return time.perf_counter() - started


if __name__ == "__main__":
    one, two = seconds(1), seconds(2)
    print(f"{one:.1f} s with one worker, {two:.1f} s with two: {one / two:.2f} times as fast")
    sys.exit(one < 1.7 * two)
