import re
import runpy
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def run(capsys, monkeypatch):
    def numbers_printed(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *arguments])
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        text = capsys.readouterr().out
        return text, [float(number) for number in re.findall(r"-?\d+\.\d+", text)]

    return numbers_printed


def test_stable_baselines3_learns_on_the_crawl(run):
    _, (before, after) = run("sb3_crawl.py", "600")
    assert after > before + 5


def test_a_new_layer_moves_the_body(run):
    _, (plain, crouching) = run("new_layer.py")
    assert plain - crouching == pytest.approx(0.045, abs=0.01)


def test_python_drives_the_simulator(run):
    text, numbers = run("drive_simulator.py")
    assert numbers[-2:] == pytest.approx([1.4, 0.35], abs=0.3)
    assert text.endswith("then off\n")
