"""Questions to a person, repeated until the answer is usable."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

_T = TypeVar("_T")


@dataclass(frozen=True)
class Dialogue:
    read: Callable[[str], str]
    tell: Callable[[str], None]

    def ask(self, question: str, parse: Callable[[str], _T]) -> _T:
        while True:
            answer = self.read(question).strip()
            try:
                return parse(answer)
            except ValueError as error:
                self.tell(f"That will not do: {error}")

    def wait(self, instruction: str) -> None:
        self.read(instruction)

    def choose(self, question: str, options: dict[str, _T]) -> _T:
        def parse(text: str) -> _T:
            if text not in options:
                raise ValueError(f"answer one of {', '.join(options)}")
            return options[text]

        return self.ask(question, parse)

    def agrees(self, question: str) -> bool:
        return self.choose(f"{question} (y/n)?", {"y": True, "n": False})

    def number(self, question: str, least: float, most: float) -> float:
        def parse(text: str) -> float:
            if not least <= float(text) <= most:
                raise ValueError(f"give a number from {least:.7g} to {most:.7g}")
            return float(text)

        return self.ask(question, parse)
