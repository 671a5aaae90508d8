"""An arm task as the window's process draws it."""

from ..robots.arms.model import ArmModel
from ..simulation.arms.table import Poses, Tabletop
from ..simulation.engines.bullet_body import pb


class ArmScene:
    def __init__(self, model: ArmModel, cubes: int, has_tray: bool, client: int) -> None:
        self._table = Tabletop(client, model, cubes, has_tray)
        focus, yaw, pitch = self._table.view
        pb.resetDebugVisualizerCamera(1.0, yaw, pitch, focus)

    def draw(self, frame: tuple[Poses, str]) -> None:
        self._table.show(frame[0])
