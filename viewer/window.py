"""The two windows: PyBullet's, for scenes in 3-D, and a plain one for the pictures that an environment renders.

Without a display, or when it is closed, PyBullet's window ends its process on the spot. So it has a
process of its own, where it can take nothing with it, and slow drawing never delays the control loop.
"""

import os
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from multiprocessing.connection import Connection
from typing import Any, Protocol

from ..core.arrays import Array
from ..core.errors import BisamError
from ..core.messages import silenced
from ..core.processes import CONTEXT

_OPENING_S = 60
_FRAME_S = 1 / 60
_FIRST_FRAME_S = 0.3  # until it is drawn, the window reports its default camera


class NoDisplayError(BisamError):
    def __init__(self) -> None:
        super().__init__(
            "cannot open a window: there is no display, or it has no OpenGL. "
            "`sim` runs without one with --headless or --video FILE.mp4, and `train` without --gui"
        )


@dataclass(frozen=True)
class Slider:
    low: float
    high: float
    start: float


@dataclass
class Inputs:
    """What the user did since the last frame."""

    keys: list[str] = field(default_factory=list)  # characters, arrow names and clicked buttons
    sliders: dict[str, float] = field(default_factory=dict)


class Scene(Protocol):
    def draw(self, frame: Any) -> None: ...


class Window:
    """`make_scene` is called in the window's process with a PyBullet client, so it must be picklable."""

    def __init__(
        self,
        make_scene: Callable[[int], Scene],
        sliders: Mapping[str, Slider] | None = None,
        buttons: Sequence[str] = (),
    ) -> None:
        self._pipe, far_end = CONTEXT.Pipe()
        self._process = CONTEXT.Process(
            target=_serve, args=(far_end, make_scene, sliders or {}, buttons), daemon=True
        )
        self._process.start()
        far_end.close()
        self.is_open = True
        try:
            if not self._pipe.poll(_OPENING_S):
                raise EOFError
            self._pipe.recv()
        except (EOFError, OSError) as error:
            self.close()
            raise NoDisplayError from error

    def exchange(self, frame: Any) -> Inputs:
        """Never waits: the frame is sent only if the window is ready for one."""
        try:
            if self.is_open and self._pipe.poll():
                inputs = self._pipe.recv()
                self._pipe.send(frame)
                return inputs
        except (EOFError, OSError):
            self.close()
        return Inputs()

    def close(self) -> None:
        self.is_open = False
        self._pipe.close()
        self._process.kill()
        self._process.join()


def _serve(
    pipe: Connection,
    make_scene: Callable[[int], Scene],
    sliders: Mapping[str, Slider],
    buttons: Sequence[str],
) -> None:
    from ..simulation.engines.bullet_body import pb

    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    colour = "--background_color_red=0.87 --background_color_green=0.91 --background_color_blue=0.96"
    client = pb.connect(pb.GUI, options=f"--width=1200 --height=750 {colour}")
    for view in (
        "KEYBOARD_SHORTCUTS",
        "MOUSE_PICKING",
        "RGB_BUFFER_PREVIEW",
        "DEPTH_BUFFER_PREVIEW",
        "SEGMENTATION_MARK_PREVIEW",
    ):
        pb.configureDebugVisualizer(getattr(pb, f"COV_ENABLE_{view}"), 0)
    pb.configureDebugVisualizer(pb.COV_ENABLE_GUI, bool(sliders or buttons))
    pb.configureDebugVisualizer(pb.COV_ENABLE_RENDERING, 0)  # or each new item would wait for a frame
    # Some drivers garble the first letter of a label.
    handles = {
        name: pb.addUserDebugParameter(f" {name}", slider.low, slider.high, slider.start)
        for name, slider in sliders.items()
    }
    # An empty range makes a button.
    handles |= {name: pb.addUserDebugParameter(f" {name}", 1, 0, 0) for name in buttons}
    scene = make_scene(client)
    pb.configureDebugVisualizer(pb.COV_ENABLE_RENDERING, 1)
    time.sleep(_FIRST_FRAME_S)
    arrows = {getattr(pb, f"B3G_{name.upper()}_ARROW"): name for name in ("up", "down", "left", "right")}
    values = {name: pb.readUserDebugParameter(handle) for name, handle in handles.items()}
    held: set[int] = set()
    pipe.send(None)
    while True:  # ends with an error once either the pipe or the window is closed
        # A tap shorter than a frame shows up only as a release.
        events = pb.getKeyboardEvents()
        pressed = events.keys() - held
        held = {code for code, state in events.items() if not state & pb.KEY_WAS_RELEASED}
        before, values = values, {name: pb.readUserDebugParameter(handle) for name, handle in handles.items()}
        moved = {name: value for name, value in values.items() if value != before[name]}
        keys = [arrows.get(code, chr(code)) for code in pressed] + [name for name in moved if name in buttons]
        pipe.send(Inputs(keys, {name: value for name, value in moved.items() if name in sliders}))
        scene.draw(pipe.recv())
        time.sleep(_FRAME_S)


class PictureWindow:
    def __init__(self, title: str) -> None:
        with silenced():
            self._pygame: Any = import_module("pygame")
            try:
                self._pygame.display.init()
            except self._pygame.error as error:
                raise NoDisplayError from error
        if self._pygame.display.get_driver() in ("offscreen", "dummy"):
            raise NoDisplayError
        self.is_open, self._title, self._shown = True, title, None

    def exchange(self, frame: tuple[Array, str]) -> Inputs:
        pygame, (picture, status) = self._pygame, frame
        if picture is not self._shown:
            self._shown, size = picture, picture.shape[1::-1]
            screen = pygame.display.get_surface()
            screen = screen if screen and screen.get_size() == size else pygame.display.set_mode(size)
            pygame.surfarray.blit_array(screen, picture.swapaxes(0, 1))
        pygame.display.set_caption(f"{self._title} {status}")
        pygame.display.flip()
        events = pygame.event.get()
        return Inputs(
            [
                "q" if event.type == pygame.QUIT else event.unicode
                for event in events
                if event.type in (pygame.QUIT, pygame.KEYDOWN)
            ]
        )

    def close(self) -> None:
        self.is_open = False
        self._pygame.display.quit()
