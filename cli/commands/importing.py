import shlex
from pathlib import Path
from typing import Annotated

import typer

from .. import options
from ..output import print_json, print_table, say


def import_urdf(
    urdf: Annotated[Path, typer.Argument(metavar="URDF", help="A quadruped's URDF or xacro file.")],
    out: Annotated[
        Path,
        typer.Option(metavar="ROBOT.toml", help="The new robot file. A folder ROBOT_model goes beside it."),
    ],
    forward: Annotated[
        str | None,
        typer.Option(metavar="AXIS", help="Towards the head in the root link's frame, such as -y."),
    ] = None,
    up: Annotated[
        str | None, typer.Option(metavar="AXIS", help="Upwards in that frame, if the legs do not show it.")
    ] = None,
    sensors: Annotated[
        str | None,
        typer.Option(metavar="LIST", help="Those that it has, of imu,encoders,forces. By default all."),
    ] = None,
    imu: Annotated[
        str | None,
        typer.Option(metavar="LINK", help="The link that is the IMU's frame; by default the root."),
    ] = None,
    stiffness: Annotated[
        float | None,
        typer.Option(metavar="KP", help="The servos' position gain, in Nm/rad. Without it, one is guessed."),
    ] = None,
    damping: Annotated[
        float | None,
        typer.Option(metavar="KD", help="Their damping, in Nm s/rad. Without it, one is guessed."),
    ] = None,
    servo_hz: Annotated[
        float,
        typer.Option(
            min=0, max=10000, help="How often the servos take a target; 50 for most PWM servos, 0 for always."
        ),
    ] = 0,
    dead_band_deg: Annotated[
        float, typer.Option(min=0, max=10, help="A change of target that the servos ignore.")
    ] = 0,
    backlash_deg: Annotated[
        float, typer.Option(min=0, max=10, help="The play in each joint, from end to end.")
    ] = 0,
    picture: Annotated[
        Path | None, typer.Option(metavar="F.png", help="Draw it standing and lying, with its legs labelled.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace the picture if it exists.")] = False,
    as_json: options.Json = False,
) -> None:
    """Write a robot file for your own quadruped.

    Example: bisam import my_dog.urdf --out my_dog.toml --stiffness 60 --damping 5 --picture my_dog.png
    """
    from ...importer.steps import Hardware, import_robot
    from ...robots.model import load_robot
    from ...viewer.walk.portrait import draw_portrait

    options.check_force(force, "--picture", picture)
    if picture:
        options.check_picture_name(picture, force, "--picture")
        picture.parent.mkdir(parents=True, exist_ok=True)
    forward, up = (
        axis and ("+" + axis.lower())[-2:] if axis is None or len(axis) < 3 else axis
        for axis in (forward, up)
    )
    listed = None if sensors is None else tuple(sensors.replace(",", " ").lower().split())
    imported = import_robot(
        urdf,
        out,
        Hardware(forward, up, listed, servo_hz, dead_band_deg, backlash_deg, imu, stiffness, damping),
    )
    model, legs = load_robot(out), dict(imported.file.legs)
    if picture:
        draw_portrait(model, picture)
    sizes = {
        "mass_kg": model.mass_kg,
        "hip_distance_m": imported.hip_distance_m,
        "leg_length_m": imported.leg_length_m,
    }
    if as_json:
        found = {"legs": {name: leg.model_dump() for name, leg in legs.items()}, "trunk": imported.file.trunk}
        print_json({"robot": str(out)} | sizes | found | {"assumptions": imported.notes})
        return
    rows = [(name, leg.foot, ", ".join(leg.joints)) for name, leg in legs.items()]
    print_table(
        ["leg", "foot", "joints"],
        rows + [("trunk", "", ", ".join(imported.file.trunk))] * bool(imported.file.trunk),
    )
    print("\n{:.3g} kg, hips {:.3g} m apart, legs {:.3g} m long. Assumed:".format(*sizes.values()))
    print(*(f"- {note}" for note in imported.notes), sep="\n")
    say(f"\nWrote {out}. Next: bisam train crawl --set robot={shlex.quote(str(out))}")
