"""Arguments that mean the same in every command."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..core.errors import InputError
from ..core.files import unused_name

if TYPE_CHECKING:
    from ..learning.algorithms.protocol import Use

Config = Annotated[
    str | None, typer.Argument(metavar="CONFIG", help="A preset's name or a TOML file.", show_default=False)
]
Policy = Annotated[
    str, typer.Argument(metavar="POLICY", help="A run folder, a bundle or a shipped policy's name.")
]
Seed = Annotated[int | None, typer.Option(help="Fixes every random draw.", show_default=False)]
Set = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="KEY=VALUE",
        help="Change a key; `bisam list CONFIG` shows them. May be repeated.",
        show_default=False,
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object, and nothing else, on stdout.")]
Force = Annotated[bool, typer.Option("--force", help="Replace an output file that exists.")]
Engine = Annotated[
    str | None,
    typer.Option(help="The physics engine; short for --set physics.engine=ENGINE.", show_default=False),
]
Calibration = Annotated[
    Path | None, typer.Option(metavar="F.toml", help="How the robot is wired; by default the bundle's own.")
]
Baud = Annotated[int, typer.Option(min=1, max=100_000_000, help="The serial line's speed.")]
DEFAULT_BAUD = 921_600


def changes(
    assignments: list[str] | None,
    seed: int | None = None,
    engine: str | None = None,
    device: str | None = None,
) -> dict[str, Any]:
    from ..sim_configs import dotted_keys, parse_assignments

    values = parse_assignments(assignments or [])
    for key, value in {"seed": seed, "physics.engine": engine, "device": device}.items():
        if value is None:
            continue
        if (assigned := dotted_keys(values).get(key, value)) != value:
            flag = key.rpartition(".")[2]
            raise InputError(
                f"--set {key}={assigned} would have no effect beside --{flag} {value}; give one of them"
            )
        values[key] = value
    return values


def check_force(force: bool, flags: str, given: object) -> None:
    if force and not given:
        raise InputError(f"--force replaces the file that {flags} names, and has no effect without it")


def picture_path(out: Path | None, usual: Path, force: bool) -> Path:
    """The file that `--out` names, or else the first free one like `usual`."""
    check_force(force, "--out", out)
    out = out or unused_name(usual)
    check_picture_name(out, force)
    return out


def check_seconds(seconds: float | None) -> None:
    if seconds is not None and not 0 < seconds < math.inf:
        raise InputError(f"--seconds {seconds}: must be a positive number")


def check_picture_name(path: Path, force: bool, flag: str = "--out") -> None:
    if path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"{flag} {path}: must end in .png, .svg or .pdf")
    _spare_files(path, flag, force)


def _spare_files(path: Path, flag: str, force: bool) -> None:
    if path.name in ("metrics.csv", "report.png") and path.with_name("run.json").exists():
        raise InputError(f"{flag} {path} is one of a run's own files; choose another name")
    if path.exists() and not force:
        raise InputError(f"{flag} {path} already exists; choose another name, or add --force to replace it")


def check_link_flags(calibration: Path | None, baud: int, needed: str, given: object) -> None:
    if (calibration or baud != DEFAULT_BAUD) and not given:
        raise InputError(
            f"--calibration and --baud describe the robot of {needed}, and have no effect without it"
        )


@dataclass(frozen=True)
class Viewing:
    headless: bool = False
    seconds: float | None = None
    record: Path | None = None
    video: Path | None = None
    force: bool = False

    def __post_init__(self) -> None:
        check_seconds(self.seconds)
        check_force(self.force, "--record or --video", self.record or self.video)
        if self.record and (self.record.suffix.lower() != ".csv" or self.record.is_dir()):
            raise InputError(f"--record {self.record}: must be a file that ends in .csv")
        for flag, path in (("--record", self.record), ("--video", self.video)):
            if path:
                _spare_files(path, flag, self.force)

    def use(self, serve: bool, replay: Path | None) -> "Use":
        """What `sim` does with its config."""
        return "serve" if serve else "replay" if replay else "sim in window" if self.in_window else "sim"

    @property
    def in_window(self) -> bool:
        return not (self.headless or self.video)
