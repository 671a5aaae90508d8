"""A walking controller as a folder that stands alone."""

from pathlib import Path

from ..controllers.config import ControllerConfig
from ..controllers.joint_policy import ACTION_LIMIT
from ..controllers.runtime.description import DESCRIPTION_NAME, write_description
from ..core.errors import BisamError
from ..core.files import new_folder, write_bytes
from ..hardware.bundle import Deployment
from ..hardware.calibration import CALIBRATION_NAME, write_calibration
from ..learning.runs.folder import write_config
from ..learning.walking.config import WalkRun
from ..tasks.gait.config import WalkConfig
from .c_source import write_sources
from .manual import manual
from .vectors import record_walk, vector_file


def export_bundle(run: WalkRun, deployed: Deployment[WalkConfig], path: Path) -> None:
    """Writes the folder, unless the controller fails its walk in simulation."""
    deployed.require_ranges()
    config, spec, conversion = deployed.config, deployed.spec, deployed.conversion()
    with new_folder(path) as folder:
        write_sources(folder, spec, conversion, deployed.calibrated)
        write_description(folder / DESCRIPTION_NAME, spec)
        write_config(folder, run, without=ControllerConfig.model_fields)
        if network := spec.network:
            from .onnx_graph import onnx_model  # takes half a second

            write_bytes(
                folder / "policy.onnx",
                onnx_model(network, limit=ACTION_LIMIT if spec.joint_policy else 1).SerializeToString(),
            )
        write_calibration(folder / CALIBRATION_NAME, deployed.calibration)
        walk = record_walk(config, spec, conversion)
        if walk.failure:
            raise BisamError(
                f"in simulation the robot {walk.failure}, so no bundle was written. "
                "`bisam sim` with the same policy and --set start=lying shows that walk"
            )
        write_bytes(folder / "test" / "vectors.bin", vector_file(spec, conversion, walk))
        write_bytes(
            folder / "README.md",
            manual(config, spec, deployed.calibration, walk.scorer).encode(),
        )
