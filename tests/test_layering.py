"""Imports point down the folder table, and heavy libraries load only where they belong."""

import ast
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
FOLDERS = ["cli", "deploy", "learning", "tasks", "controllers", "robots", "sim_configs", "urdf", "core"]
ENGINES = {"pybullet", "mujoco"}


def modules(folder):
    paths = sorted(path for path in (ROOT / folder).rglob("*.py") if path.name != "__main__.py")
    return {".".join(("bisam", *path.relative_to(ROOT).with_suffix("").parts)): path for path in paths}


def loaded_by(code):
    script = f"import atexit, sys; atexit.register(lambda: print(*sys.modules)); {code}"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    return set(done.stdout.splitlines()[-1].split())


@pytest.mark.parametrize("folder", FOLDERS)
def test_imports_point_down(folder):
    for module, path in modules(folder).items():
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.level:
                target = resolve_name("." * node.level + (node.module or ""), module.rpartition(".")[0])
                assert target.split(".")[1] in FOLDERS[FOLDERS.index(folder) :], f"{module} imports {target}"


@pytest.mark.parametrize(
    ("folder", "banned"),
    [
        ("learning", ENGINES),
        ("tasks", {"torch"}),
        ("controllers", {"torch", "gymnasium", *ENGINES}),
        ("robots", {"torch"}),
    ],
)
def test_a_folder_never_loads(folder, banned):
    names = [name.removesuffix(".__init__") for name in modules(folder)]
    assert not loaded_by(f"import {', '.join(names)}") & banned


def test_help_loads_nothing_heavy():
    loaded = loaded_by("sys.argv = ['bisam', '--help']; from bisam.cli.main import main; main()")
    assert not loaded & {"torch", "numba", "casadi", "numpy", *ENGINES}


def test_only_the_robot_file_knows_the_joints(model):
    source = "".join(path.read_text("utf-8") for folder in FOLDERS for path in modules(folder).values())
    assert not [name for name in (*model.joints, *model.feet) if name in source]
