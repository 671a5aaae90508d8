"""A user's height map: how it is read and laid, in every engine, and what is refused."""

import numpy as np
import pytest
from PIL import Image

from bisam import api
from bisam.core.errors import InputError
from bisam.robots.model import load_robot
from bisam.simulation.terrain import lay_ground
from bisam.simulation.world import TerrainConfig, WorldConfig

SHADES = np.zeros((41, 61), np.uint8)
SHADES[:10, 50:] = 255  # the top right corner: ahead, and to the left
RAMP_M = np.tile(0.01 * np.maximum(np.arange(81) - 48, 0), (30, 1)) + 7


def mapped(path, **keys):
    return {"terrain.kind": "heightmap", "terrain.file": path} | {
        f"terrain.{key}": value for key, value in keys.items()
    }


@pytest.mark.parametrize("mode", ["L", "RGB", "RGBA", "LA", "P", "1", "I;16", "npy"])
def test_every_way_of_saving_a_map_gives_the_same_ground(tmp_path, mode):
    path = tmp_path / ("MAP.NPY" if mode == "npy" else "map.png")
    with path.open("wb") as file:
        if mode == "npy":
            np.save(file, np.asfortranarray(SHADES / 255 * 0.2).astype(">f4"))
        else:
            picture = (
                Image.fromarray(257 * SHADES.astype(np.uint16))
                if mode == "I;16"
                else Image.fromarray(SHADES).convert(mode)
            )
            picture.save(file, "png")
    world = WorldConfig(terrain=TerrainConfig(kind="heightmap", file=str(path), height=0.2))
    points = np.array([[2.5, 1.5], [2.5, -1.5], [-2.5, 1.5], [0, 0], [2.5, 2.5], [1.95, 1.5]])
    assert lay_ground(load_robot("bisam"), world).height_at(points) == pytest.approx([0.2, 0, 0, 0, 0, 0.1])


@pytest.mark.parametrize("engine", ["pybullet", "mujoco", "batch"])
def test_the_robot_walks_up_a_mapped_ramp(tmp_path, engine):
    np.save(path := tmp_path / "ramp.npy", RAMP_M)
    with api.walk("trot", settings=mapped(path) | {"physics.engine": engine}) as walk:
        walk.run(9)
        feet_m = walk.robot.truth[walk.robot.truth_layout["true.foot"]].reshape(4, 3)
        radius_m = walk.controller.spec.model.file.feet.radius_m
    assert feet_m[:, 0].min() > 1.5
    assert (feet_m[:, 2] - 0.1 * (feet_m[:, 0] - 0.8)).min() == pytest.approx(radius_m, abs=0.008)


def test_a_run_keeps_its_map_and_a_recording_asks_for_it(tmp_path):
    np.save(path := tmp_path / "ramp.npy", RAMP_M)
    (config := tmp_path / "mine.toml").write_text(
        'extends = "locomotion"\nterrain = { kind = "heightmap", file = "ramp.npy" }'
    )
    run = api.train(config, tmp_path / "run", settings={"learner.envs": 16, "steps": 400})
    path.unlink()
    kept = run.run / "heightmap.npy"
    assert np.array_equal(np.load(kept), RAMP_M)
    api.simulate("trot", settings=mapped(kept), seconds=7, record=(recording := tmp_path / "walk.csv"))
    assert not api.replay(recording, settings=mapped(kept)).measures["fell"]
    with pytest.raises(InputError, match=r"needs terrain\.file"):
        api.replay(recording)
    np.save(path, 3 * RAMP_M)
    with pytest.raises(InputError, match="not recorded with these settings"):
        api.replay(recording, settings=mapped(path))


def _cut_short(path):
    Image.fromarray(np.random.default_rng(0).integers(255, size=(50, 50), dtype=np.uint8)).save(path)
    path.write_bytes(path.read_bytes()[:900])


@pytest.mark.parametrize(
    ("name", "write", "cause"),
    [
        ("none.png", lambda _: None, "cannot read"),
        ("huge.png", lambda path: Image.new("1", (20_000, 20_000)).save(path), "2 to 1025 rows"),
        ("red.png", lambda path: Image.new("RGB", (9, 9), "red").save(path), "has colours"),
        ("clear.png", lambda path: Image.new("LA", (9, 9)).save(path), "transparent"),
        ("photo.jpg", lambda path: Image.new("L", (9, 9)).save(path), "must be a PNG"),
        ("short.png", _cut_short, "truncated"),
        ("line.npy", lambda path: np.save(path, np.zeros(9)), r"shape is \(9,\)"),
        ("gap.npy", lambda path: np.save(path, [[0, 0], [np.nan, 0]]), "row 1, column 0"),
        ("mm.npy", lambda path: np.save(path, [[0, 0], [300, 0]]), "must be metres"),
        ("objects.npy", lambda path: np.save(path, np.full((2, 2), None)), "real numbers"),
        ("text.npy", lambda path: path.write_text("1,2\n3,4\n5,6\n"), "text.npy"),
        ("big.npy", lambda path: np.save(path, np.zeros((1500, 1500))), "16 MiB"),
    ],
)
def test_a_bad_map_is_refused_with_its_cause(tmp_path, name, write, cause):
    write(tmp_path / name)
    with pytest.raises(InputError, match=cause):
        api.simulate("trot", settings=mapped(tmp_path / name), seconds=1)
