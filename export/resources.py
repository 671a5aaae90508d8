"""What a controller needs of a microcontroller. The README states these, and the Cortex-M4 test holds them."""

import math

from ..controllers.runtime.controller import ControllerSpec

_FLOAT_BYTES = 4
_SPILL_MARGIN = 1.25  # gcc's frame for a Cortex-M4 is 0.95 of the live values
_CALLERS_BYTES = 1536  # onboard_tick, bisam_step and libm


def resources(spec: ControllerSpec) -> dict[str, int]:
    live_floats = max(spec.program.function.sz_w(), 2 * max(spec.network.sizes) if spec.network else 0)
    return {
        "stack_kb": math.ceil((_SPILL_MARGIN * _FLOAT_BYTES * live_floats + _CALLERS_BYTES) / 1024),
        "ram_kb": 16,
        "flash_kb": 224 if spec.network else 128,
        "instructions": 250_000 if spec.network else 100_000,
    }
