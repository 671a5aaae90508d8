"""What a killed writer leaves is cleared away, and nothing else is."""

import subprocess
import sys
from contextlib import contextmanager

import pytest

from bisam.core.files import new_folder, write_bytes

WRITER = """
import sys
from pathlib import Path
from bisam.core.files import new_folder, replacing

path = Path(sys.argv[1])
with (replacing if path.suffix else new_folder)(path) as scratch:
    (scratch if path.suffix else scratch / "inside").write_text("half")
    print(flush=True)
    sys.stdin.read()
"""


@contextmanager
def writing(path):
    command = [sys.executable, "-c", WRITER, path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        yield writer


def names(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.mark.parametrize("name", ["walk.mp4", "bundle", "run.v2 [a]"])
def test_the_next_write_clears_what_a_killed_one_left(tmp_path, name):
    with writing(tmp_path / name) as writer:
        writer.kill()
    assert any(".partial" in each for each in names(tmp_path))
    write_bytes(tmp_path / "other.txt", b"")
    assert names(tmp_path) == ["other.txt"]


def test_a_write_in_progress_is_left_alone(tmp_path):
    with writing(tmp_path / "walk.mp4") as writer, new_folder(tmp_path / "bundle") as folder:
        write_bytes(tmp_path / "walk.mp4", b"first")
        write_bytes(folder / "inside", b"")
    assert (writer.returncode, (tmp_path / "walk.mp4").read_text()) == (0, "half")
    assert (names(tmp_path), names(tmp_path / "bundle")) == (["bundle", "walk.mp4"], ["inside"])


def test_a_users_files_stay_whatever_their_names(tmp_path):
    theirs = [
        "walk.partial",
        "walk.partial.csv",
        ".walk.partial.csv",
        ".notes.20240131.partial.csv",
        ".walk.lock",
    ]
    for name in (*theirs, ".walk.0a1b2c3d.partial.csv"):
        (tmp_path / name).write_text("text")
    write_bytes(tmp_path / "walk.csv", b"")
    assert names(tmp_path) == sorted([*theirs, "walk.csv"])


def test_a_write_that_fails_leaves_the_old_file_and_nothing_else(tmp_path):
    write_bytes(path := tmp_path / ("long" * 60 + ".txt"), b"old")
    with pytest.raises(TypeError):
        write_bytes(path, "no bytes")
    assert (names(tmp_path), path.read_bytes()) == ([path.name], b"old")
