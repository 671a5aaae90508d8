import json

import numpy as np
import pytest
from helpers import config_and_spec

from bisam.controllers.runtime.description import read_description, write_description
from bisam.core.errors import InputError


@pytest.fixture
def written(tmp_path):
    spec = config_and_spec("crawl", {"gait.period_s": 5.7 + 1e-13})[1]
    write_description(tmp_path / "controller.json", spec)
    return spec, tmp_path / "controller.json"


def test_every_parameter_comes_back_at_full_precision(written):
    spec, path = written
    assert np.array_equal(read_description(path, spec.model).parameters(), spec.parameters())
    stored = json.loads(path.read_text())
    assert stored["settings"]["gait.period_s"]["unit"] == "s"
    assert stored["joints"]["lf_knee"]["lower_rad"] == -2.95


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda d: d.update(format_version=99), "upgrade bisam"),
        (lambda d: d.update(urdf_sha256="0"), "another URDF"),
        (lambda d: d.update(control_period_s=0.01), "control_period_s"),
        (lambda d: d["joints"].pop("lf_knee"), "lf_knee"),
        (lambda d: d["joints"]["lf_knee"].update(index=0), "joints.lf_knee.index"),
        (lambda d: d["joints"]["lf_knee"].update(speed_rad_s=60.0), "joints.lf_knee.speed_rad_s"),
        (lambda d: d["joints"]["lf_knee"].update(lower_rad=-2.5), "must include the lying"),
        (lambda d: d["settings"].pop("gait.duty"), "lacks gait.duty"),
        (lambda d: d["actor"]["weights"]["x"].pop(), "actor.weights"),
        (lambda d: d["settings"]["gait.duty"].update(value=2), "gait.duty"),
    ],
)
def test_a_faulty_description_is_refused(written, edit, message):
    spec, path = written
    description = json.loads(path.read_text())
    edit(description)
    path.write_text(json.dumps(description))
    with pytest.raises(InputError, match=message):
        read_description(path, spec.model)
