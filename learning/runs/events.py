"""A run's metrics as TensorBoard events, where that extra is installed."""

import math
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

EVENTS_NAME = "events"


@contextmanager
def event_log(run: Path, steps_so_far: int) -> Iterator[Callable[[int, Mapping[str, float]], None]]:
    if not find_spec("tensorboard"):
        yield lambda *_: None
        return
    events: Any = import_module("tensorboard.compat.proto.event_pb2")
    writers: Any = import_module("tensorboard.summary.writer.event_file_writer")
    with closing(writers.EventFileWriter(str(run / EVENTS_NAME), flush_secs=10)) as writer:

        def write(steps: int, row: Mapping[str, float]) -> None:
            values = [
                {"tag": name, "simple_value": value} for name, value in row.items() if math.isfinite(value)
            ]
            writer.add_event(events.Event(wall_time=time.time(), step=steps, summary={"value": values}))

        # This drops what a crashed run logged after its last checkpoint.
        writer.add_event(
            events.Event(wall_time=time.time(), step=steps_so_far + 1, session_log={"status": "START"})
        )
        yield write
