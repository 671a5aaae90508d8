"""Exporting a policy as a bundle, and checking one."""

from dataclasses import dataclass
from pathlib import Path

from ..core.errors import InputError
from ..core.messages import log, status
from ..export.bundle import export_bundle
from ..export.check import Verdict, check_bundle
from ..hardware.bundle import is_bundle
from ..learning.policies import open_policy, resolve
from ..learning.walking.policy import WalkingPolicy, deployment_of
from .arguments import PathLike, Settings, changes_of, stored_name


@dataclass(frozen=True)
class Bundle:
    """A new bundle. It can stand wherever a path is wanted. A walker's holds C, and any other ONNX."""

    path: Path
    walks: bool

    def __fspath__(self) -> str:
        return str(self.path)


def export(
    policy: PathLike, out: PathLike, *, calibration: PathLike | None = None, settings: Settings = None
) -> Bundle:
    """Writes a stored policy into the new folder `out`."""
    stored, out = open_policy(stored_name("policy", policy)), Path(out)
    config = resolve(None, stored, changes_of(settings), "export")[1]
    if not isinstance(typed := stored.load(), WalkingPolicy):
        from ..export.onnx_bundle import export_onnx  # takes half a second

        if calibration:
            raise InputError("--calibration applies to walking controllers only")
        export_onnx(config, typed, out)
        return Bundle(out, walks=False)
    deployed = deployment_of(config, stored, Path(calibration) if calibration else None)
    export_bundle(config, deployed, out)
    if guessed := deployed.spec.model.file.servos.guessed:
        log.warning(
            f"The robot file only guesses the servos' {' and '.join(guessed)}; the bundle's README says what to do."
        )
    if calibration and (assumed := deployed.assumed_parts):
        log.warning(
            f"The {' and '.join(assumed)} in {calibration} are still the template's, so this bundle powers no "
            "real robot. Finish the file with `bisam run --identify`, or set confirmed = true if they are right."
        )
    return Bundle(out, walks=True)


@dataclass(frozen=True)
class Check:
    """`passed` means that some check passed and none failed."""

    passed: bool
    verdicts: dict[str, Verdict]


def check(bundle: PathLike, *, seed: int | None = None) -> Check:
    """Compiles a bundle's C code, replays its vectors, and lets it walk the simulated robot."""
    if not is_bundle(bundle := Path(bundle)):
        raise InputError(f"{bundle} is not a walking bundle; make one with: bisam export POLICY --out BUNDLE")
    stored = open_policy(bundle)
    deployed = deployment_of(resolve(None, stored, changes_of(None, seed))[1], stored)
    deployed.config.require_motion()
    deployed.require_ranges()
    verdicts = {}
    for name, verdict in check_bundle(bundle, deployed):
        verdicts[name] = verdict
        status(f"checked {name}")
    statuses = {verdict.status for verdict in verdicts.values()}
    return Check("fail" not in statuses and "pass" in statuses, verdicts)
