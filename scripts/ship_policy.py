"""Copy a finished run's policy into the package: ship_policy.py RUN NAME "the command that made it"."""

import shutil
import sys
import tomllib
from pathlib import Path

import tomli_w

if __name__ == "__main__":
    run, name, command = Path(sys.argv[1]), sys.argv[2], sys.argv[3]
    folder = Path(__file__).parents[1] / "learning" / "shipped" / name
    folder.mkdir(parents=True, exist_ok=True)
    table = tomllib.loads((run / "config.toml").read_text("utf-8"))
    table.pop("robot", None)  # the run's copy of its kind's default robot
    (folder / "config.toml").write_text(f"# {command}\n{tomli_w.dumps(table)}", "utf-8")
    shutil.copy(run / "policy.safetensors", folder)
