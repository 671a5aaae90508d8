import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import pytest
from hypothesis import settings
from quadrupeds import Quadruped

from bisam.deploy.importing.importer import Hardware, import_robot
from bisam.robots.model import load_robot

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def model():
    return load_robot("bisam")


@pytest.fixture(scope="session")
def hobby(tmp_path_factory):
    """The robot file of a small robot with only an IMU."""
    folder = tmp_path_factory.mktemp("hobby")
    import_robot(
        Quadruped().write(folder / "dog.urdf"),
        folder / "dog.toml",
        Hardware(sensors=("imu",), servo_hz=50, backlash_deg=1),
    )
    return folder / "dog.toml"
