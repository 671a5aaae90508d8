"""A window for the pictures that an environment renders."""

from importlib import import_module
from typing import Any

from ..core.arrays import Array
from ..core.streams import silenced
from .window import Inputs, NoDisplayError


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
