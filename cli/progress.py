"""Training progress: a bar on a terminal, and a line now and then in a log."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich import progress as bars

from ..learning.runs.training import Progress
from .output import cell, messages, say

_LOG_S = 10


@contextmanager
def progress_bar(
    total_steps: int, headline: str, with_bar: bool = True
) -> Iterator[Callable[[Progress], None]]:
    columns = (
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(),
        bars.TextColumn("{task.description}"),
    )
    logged = time.monotonic()
    with bars.Progress(
        *columns, console=messages, disable=not (with_bar and messages.is_terminal), redirect_stdout=False
    ) as bar:
        task = bar.add_task("", total=total_steps)

        def show(progress: Progress) -> None:
            nonlocal logged
            text = f"{headline} {cell(progress.metrics[headline])}"
            bar.update(task, completed=min(progress.steps, total_steps), description=text)
            if not messages.is_terminal and time.monotonic() - logged > _LOG_S:
                logged = time.monotonic()
                say(f"{min(progress.steps, total_steps)}/{total_steps} steps, {text}")

        yield show
