"""Files from earlier versions, under fixtures/, must open whole."""

import json
import shutil
import tarfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from stored import WALKERS, answer, targets_for

from bisam.cli.gait.simulate import read_recording
from bisam.deploy.bundle import deployment
from bisam.learning.comparison import find_runs, group_runs, rank
from bisam.learning.kinds import KINDS
from bisam.learning.policies import open_policy, resolve
from bisam.learning.runs import read_metrics
from bisam.learning.training import resumed_config, train
from bisam.robots.model import load_robot

pytestmark = pytest.mark.xdist_group("stored")


@pytest.fixture(
    scope="module",
    params=sorted(Path(__file__).with_name("fixtures").glob("*.tar.xz")),
    ids=lambda path: path.name,
)
def folder(request, tmp_path_factory):
    with tarfile.open(request.param) as archive:
        archive.extractall(folder := tmp_path_factory.mktemp("stored"), filter="data")
    shutil.copy(str(request.param).replace(".tar.xz", ".walks.npz"), folder / "walks.npz")
    return folder


def test_every_policy_gives_the_answers_that_it_gave(folder):
    answers = json.loads((folder / "answers.json").read_text())
    assert {open_policy(folder / name).table["kind"] for name in answers} <= set(KINDS)
    for name, expected in answers.items():
        assert answer(folder / name) == pytest.approx(expected, abs=1e-6), name


@pytest.mark.parametrize("name", WALKERS)
def test_every_controller_gives_the_joint_targets_that_it_gave(folder, name):
    with np.load(folder / "walks.npz") as walks:
        assert np.ptp(walks[name], axis=0).max() > 0.3
        assert targets_for(folder / name, walks[name.split("/")[1]]) == pytest.approx(walks[name], abs=1e-5)


def test_the_other_files_open(folder):
    assert load_robot(folder / "dog.toml").mass_kg == pytest.approx(1.5)
    assert len(read_recording(folder / "walk.csv", resolve("crawl", None, {})[1]).rows) == 12
    assert rank(group_runs(find_runs([folder / "sweep"]))[0])[0]["measure"] == "return"
    for name in ("crawl", "gait-ppo"):
        bundle = open_policy(folder / "bundles" / name)
        deployed = deployment(resolve(None, bundle, {})[1], bundle)
        assert deployed.spec.is_learned
        assert list(deployed.calibration.joints) == deployed.spec.model.joints


def test_every_run_resumes(folder):
    for run in (folder / "runs").iterdir():
        steps = read_metrics(run)["steps"]
        kind, config = resumed_config(run, None, {"steps": int(steps[-1]) + 1})
        with closing(kind.trainer(config, None)) as trainer:
            train(run, config, trainer)
        assert read_metrics(run)["steps"].tolist() == [*steps, trainer.steps], run.name
