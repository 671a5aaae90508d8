"""Imports point down the folder table, and heavy libraries load only where they belong."""

import ast
import re
import subprocess
import sys
from collections import Counter
from importlib.util import resolve_name

import pytest
from helpers import ROOT

FOLDERS = [
    "cli", "api", "viewer", "export", "importer", "learning", "tasks", "simulation",
    "hardware", "controllers", "robots", "sim_configs", "urdf", "core",
]  # fmt: skip
ENGINES = {"pybullet", "mujoco"}
OFF_THE_ROBOT = {"torch", "gymnasium", "scipy", "matplotlib", "trimesh", "numba", *ENGINES}


def modules(folder):
    paths = sorted(path for path in (ROOT / folder).rglob("*.py") if path.name != "__main__.py")
    return {".".join(("bisam", *path.relative_to(ROOT).with_suffix("").parts)): path for path in paths}


def parsed(folder):
    return {module: ast.parse(path.read_text("utf-8")) for module, path in modules(folder).items()}


def loaded_by(code):
    script = f"import atexit, sys; atexit.register(lambda: print(*sys.modules)); {code}"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    return set(done.stdout.splitlines()[-1].split())


def named_modules(module, tree):
    """By import statements, and by strings that look like a module's name."""
    package = module.rpartition(".")[0]
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{base}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.Constant) and re.fullmatch(
            r"(\.\.+|bisam\.)[a-z][a-z_.]*", str(node.value)
        ):
            yield resolve_name(node.value, package)


@pytest.mark.parametrize("folder", FOLDERS)
def test_imports_point_down(folder):
    above = tuple(f"bisam.{each}." for each in FOLDERS[: FOLDERS.index(folder)])
    for module, tree in parsed(folder).items():
        assert not [name for name in named_modules(module, tree) if f"{name}.".startswith(above)], module


@pytest.mark.parametrize(
    ("folder", "banned"),
    [
        ("learning", ENGINES),
        ("tasks", {"torch"}),
        ("simulation", {"torch"}),
        *((folder, OFF_THE_ROBOT) for folder in ("hardware", "controllers", "robots")),
    ],
)
def test_a_folder_never_loads(folder, banned):
    names = [name.removesuffix(".__init__") for name in modules(folder)]
    assert not loaded_by(f"import {', '.join(names)}") & banned


def test_help_loads_nothing_heavy():
    loaded = loaded_by("sys.argv = ['bisam', '--help']; from bisam.cli.main import main; main()")
    assert not loaded & {"casadi", "numpy", *OFF_THE_ROBOT}


def test_only_the_robot_file_knows_the_joints(model):
    source = "".join(path.read_text("utf-8") for folder in FOLDERS for path in modules(folder).values())
    assert not [name for name in (*model.joints, *model.feet) if re.search(rf"\b{name}\b", source)]


def test_no_two_classes_share_a_name():
    nodes = [node for folder in FOLDERS for tree in parsed(folder).values() for node in ast.walk(tree)]
    counts = Counter(node.name for node in nodes if isinstance(node, ast.ClassDef))
    assert not [name for name, count in counts.items() if count > 1]


@pytest.mark.parametrize("folder", FOLDERS)
def test_every_module_and_public_function_says_what_it_is(folder):
    silent = [
        f"{module}:{getattr(node, 'name', '')}"
        for module, tree in parsed(folder).items()
        for node in (tree, *tree.body)
        if isinstance(node, ast.Module | ast.FunctionDef)
        and not getattr(node, "name", "").startswith("_")
        and not ast.get_docstring(node)
    ]
    assert not silent
