"""Four other robots, each imported, trained, exported and checked by the commands alone, with no edit to any file."""

import csv
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pybullet_data

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "support"))
from quadrupeds import HOBBY_FLAGS, Quadruped

SEED = 700
URDFS = {"a1": "a1/a1.urdf", "aliengo": "aliengo/aliengo.urdf", "laikago": "laikago/laikago_toes_zup.urdf"}


def bisam(folder: Path, *arguments: object) -> dict[str, Any]:
    command = [sys.executable, "-m", "bisam.cli", *map(str, arguments), "--json"]
    result = json.loads(subprocess.run(command, cwd=folder, capture_output=True, check=False).stdout)
    if "error" in result:
        raise SystemExit(f"{arguments}: {result['error']}")
    return result


def tilt_while_learning_deg(run: Path) -> float:
    rows = csv.DictReader((run / "metrics.csv").read_text().splitlines())
    return max(float(row["true_max_tilt_deg"]) for row in rows)


def failed_checks(folder: Path, bundle: str) -> list[str]:
    checks = bisam(folder, "check", bundle)["checks"]
    return [f"{name}: {row['reason']}" for name, row in checks.items() if row["status"] == "fail"]


def measure(name: str) -> bool:
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        source = (
            [Quadruped().write(folder / "dog.urdf"), *HOBBY_FLAGS]
            if name == "hobby"
            else [Path(pybullet_data.getDataPath(), URDFS[name])]
        )
        sizes = bisam(folder, "import", *source, "--out", "dog.toml")
        bisam(folder, "train", "crawl", "--set", "robot=dog.toml", "--seed", SEED, "--out", "run")
        tilt_deg = tilt_while_learning_deg(folder / "run")
        crawl = bisam(folder, "sim", "--policy", "run", "--headless", "--seconds", 60)
        trot = bisam(
            folder, "sim", "trot", "--set", "robot=dog.toml", "--seed", SEED, "--headless", "--seconds", 34
        )
        bisam(folder, "export", "run", "--out", "bundle")
        faults = failed_checks(folder, "bundle")
    figures = {  # measured, and the least that passes
        "score": (crawl["score"] or 0, 0.45),
        "lengths/s": (crawl["vx_m_s"] / sizes["hip_distance_m"], 0.05),
        "clearance/leg": ((crawl["min_clearance_m"] or 0) / sizes["leg_length_m"], 0.05),
        "trot lengths/s": (trot["vx_m_s"] / sizes["hip_distance_m"], 0.5),
    }
    faults += [
        f"the {gait} fell or stopped"
        for gait, result in (("crawl", crawl), ("trot", trot))
        if result["fell"] or result["fault"]
    ]
    faults += ["it fell while learning"] * (tilt_deg > 30) + [
        each for each, (value, least) in figures.items() if value < least
    ]
    cells = "  ".join(f"{each} {value:.3f}" for each, (value, _) in figures.items())
    print(
        f"{name:8}{cells}  tilt while learning {tilt_deg:.1f}  trot RMS tilt {trot['rms_tilt_deg']:.1f}",
        *(f"\n  MISSED {each}" for each in faults),
        flush=True,
    )
    return not faults


if __name__ == "__main__":
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        sys.exit(not all(list(pool.map(measure, sys.argv[1:] or [*URDFS, "hobby"]))))
