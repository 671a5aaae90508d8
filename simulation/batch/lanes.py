"""The state of many robots, stored so that compiled kernels can update a register's worth of them at a time."""

import ctypes
import platform
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from itertools import pairwise
from typing import Any

import numpy as np

from ...core.arrays import Array
from ...robots.layout import Layout
from ...robots.symbolic import Expr, ca
from .compiler import driver_source, host_width, kernel_source, load

_ALIGNMENT = 16  # floats
_SPARE_NOISE = 2**16  # rows beyond those that one kernel reads, from among which its first is drawn
_LEAST_CALLS_A_THREAD = 64  # of a kernel; waking a thread for fewer costs more than it saves
_POINTER, _WHOLE = ctypes.c_void_p, ctypes.c_int64
_DRIVE = ctypes.CFUNCTYPE(
    None, _POINTER, _POINTER, _WHOLE, _POINTER, _WHOLE, _WHOLE, _POINTER, ctypes.c_float, _WHOLE, _WHOLE
)


class Symbols:
    """The fields of one robot's state, and some standard normal noise, as symbols to write kernels with."""

    def __init__(self, layout: Layout, noise_rows: int = 0) -> None:
        self.layout, self.state, self.noise = (
            layout,
            ca.SX.sym("state", len(layout)),
            ca.SX.sym("noise", noise_rows),
        )
        self._fields = layout.split(self.state)

    def __getitem__(self, name: str) -> Expr:
        return self._fields[name]


class Kernel:
    """Compiled code that gives some fields new values, all computed from the old state."""

    def __init__(self, symbols: Symbols, updates: Mapping[str, Expr]) -> None:
        changed = Layout(symbols.layout.fields[name] for name in updates)
        self.function = ca.Function(
            "kernel", [symbols.state, symbols.noise], [changed.join(updates)], {"cse": True}
        )
        self.rows = [row for name in updates for row in range(len(symbols.layout))[symbols.layout[name]]]
        assert len(self.rows) == self.function.numel_out(0), "an update has another size than its field"
        self.address, self._code = load(kernel_source(self.function, self.rows, host_width()), "kernel")


@cache
def _driver() -> tuple[Any, Any]:
    address, code = load(driver_source(platform.machine().lower() in ("x86_64", "amd64")), "drive")
    return _DRIVE(address), code


@cache
def _helpers(count: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(count)


def _aligned(*shape: int) -> Array:
    size = int(np.prod(shape))
    memory = np.zeros(size + _ALIGNMENT, np.float32)
    return memory[-memory.ctypes.data // 4 % _ALIGNMENT :][:size].reshape(shape)


class Lanes:
    """A row of numbers for each robot. `lanes["q"]` is a copy of a field, with a row for each."""

    def __init__(self, symbols: Symbols, robots: int, rng: np.random.Generator, threads: int = 1) -> None:
        self.layout, self.robots, self.threads, self._rng = symbols.layout, robots, threads, rng
        self._width, self._noise_rows = host_width(), symbols.noise.numel()
        blocks = -(-robots // self._width)
        self._memory = _aligned(blocks, len(self.layout), self._width)
        self.table = np.zeros(1, np.float32)  # what `look_up` reads
        # Drawing noise afresh would cost more than the physics, so each kernel reads a pool from a random place.
        self._noise = _aligned(blocks * self._noise_rows * self._width + _SPARE_NOISE)
        rng.standard_normal(dtype=np.float32, out=self._noise)

    def __getitem__(self, name: str) -> Array:
        values = self._memory[:, self.layout[name]].transpose(0, 2, 1)
        return np.array(values, order="C").reshape(-1, values.shape[-1])[: self.robots]

    def __setitem__(self, name: str, values: Array | float) -> None:
        """One row for all robots, or one for each."""
        field = self._memory[:, self.layout[name]].transpose(0, 2, 1)
        if np.ndim(values) < 2:
            field[:] = values
        else:
            spare = len(field) * self._width - self.robots  # those lanes repeat the last robot
            field[:] = (
                np.pad(values, ((0, spare), (0, 0)), "edge") if spare else np.asarray(values)
            ).reshape(field.shape)

    def reader(self, names: Sequence[str]) -> Callable[[], Array]:
        """What gives those fields side by side, with a row for each robot."""
        rows = np.r_[tuple(self.layout[name] for name in names)]
        return lambda: self._memory[:, rows].transpose(0, 2, 1).reshape(-1, len(rows))[: self.robots]

    def get(self, robots: Array, name: str | None = None) -> Array:
        """A field of some robots, or all their state."""
        return self._memory[
            robots // self._width, self.layout[name] if name else slice(None), robots % self._width
        ]

    def put(self, robots: Array, values: Array | float, name: str | None = None) -> None:
        """The reverse of `get`."""
        self._memory[
            robots // self._width, self.layout[name] if name else slice(None), robots % self._width
        ] = values

    def clear(self) -> None:
        self._memory[:] = 0

    @property
    def first_robot(self) -> Array:
        """A live view of its state."""
        return self._memory[0, :, 0]

    def run(self, kernels: Sequence[Kernel]) -> None:
        """Applies them in turn to every robot. The result does not depend on the number of threads."""
        self.prepared(kernels)()

    def prepared(self, kernels: Sequence[Kernel]) -> Callable[[], None]:
        """`run`, for kernels that are run many times with the same table."""
        addresses, noises = (
            np.array([kernel.address for kernel in kernels], np.int64),
            np.zeros(len(kernels), np.int64),
        )
        blocks, first_noise, table = len(self._memory), self._noise.ctypes.data, self.table
        drive = partial(
            _driver()[0], addresses.ctypes.data, noises.ctypes.data, len(kernels), self._memory.ctypes.data,
            self._memory[0].size, self._noise_rows * self._width, table.ctypes.data, len(table) - 1,
        )  # fmt: skip

        def run(_in_use: object = (self, kernels, addresses, table)) -> None:
            if self._noise_rows:
                noises[:] = first_noise + 4 * self._rng.integers(_SPARE_NOISE, size=len(noises))
            threads = min(self.threads, blocks, blocks * len(noises) // _LEAST_CALLS_A_THREAD)
            if threads <= 1:
                return drive(0, blocks)
            first, *others = pairwise(blocks * index // threads for index in range(threads + 1))
            jobs = [_helpers(self.threads - 1).submit(drive, *share) for share in others]
            drive(*first)
            for job in jobs:
                job.result()

        return run
