"""The commands' way to a policy in a Gymnasium environment."""

from pathlib import Path

from ...core.errors import InputError
from ...learning.algorithms.off_policy.config import DeepConfig
from ...learning.algorithms.ppo.config import PpoConfig
from ...learning.envs.config import EnvConfig
from ...learning.policies import StoredPolicy
from ..fronts import Front
from .simulate import replay, simulate, watch_training


def _export(config: EnvConfig, policy: StoredPolicy, out: Path, calibration: Path | None) -> None:
    from ...export.onnx_bundle import export_onnx

    if calibration:
        raise InputError("--calibration applies to walking controllers only")
    if not isinstance(config, DeepConfig | PpoConfig):
        raise InputError(
            "only walking controllers and networks export; bisam.learning.load_policy reads this one"
        )
    export_onnx(config, policy.snapshot, out)


FRONT = Front(simulate, replay, watch_training, _export)
