"""Fail unless a wheel holds exactly the tracked files of the package's folders."""

import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

if __name__ == "__main__":
    folders = tomllib.loads(Path("pyproject.toml").read_text("utf-8"))["tool"]["setuptools"][
        "package-dir"
    ].values()
    tracked = set(subprocess.check_output(["git", "ls-files", *folders], text=True).splitlines())
    packed = {
        name.removeprefix("bisam/")
        for name in zipfile.ZipFile(sys.argv[1]).namelist()
        if name.startswith("bisam/")
    }
    if tracked != packed:
        sys.exit(
            f"missing from the wheel: {sorted(tracked - packed)}\nnot tracked: {sorted(packed - tracked)}"
        )
    print(f"the wheel holds all {len(tracked)} tracked files")
