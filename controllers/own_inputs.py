"""A network's further inputs, which the user writes as functions of the sensors.

Each is stored as a list of arithmetic steps. So a policy carries it into C, and opening one runs nobody's code.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Annotated, Any, Self

from pydantic import Field, Strict, model_validator

from ..core.schema import Table
from ..robots.model import RobotModel
from ..robots.symbolic import Expr, ca, where

_UNARY = ("neg", "sq", "twice", "inv", "sqrt", "fabs", "floor", "ceil", "sign", "not", "exp", "tanh")
_UNARY += ("sin", "cos", "tan", "asin", "acos", "atan")
_BINARY = (
    "add",
    "sub",
    "mul",
    "div",
    "fmin",
    "fmax",
    "lt",
    "le",
    "eq",
    "ne",
    "and",
    "or",
    "if_else_zero",
    "atan2",
)
_CODES = {name: getattr(ca, f"OP_{name.upper()}") for name in (*_UNARY, *_BINARY)}
_MOST_STEPS, _MOST_RESULTS = 2000, 64
_ABSURD = 1e30  # a result beyond this, or one such as 0 / 0, counts as 0


@dataclass(frozen=True)
class Senses:
    """What the robot knows in one tick. Vectors are in the level frame, and matrices have a column for each leg."""

    command: Expr  # forwards, left and turning left, after its ramps
    attitude_rad: Expr  # roll and pitch
    angular_rate_rad_s: Expr
    acceleration_m_s2: Expr  # without gravity
    feet_m: Expr  # from the root link
    forces_n: Expr  # of the ground on each foot; 0 without such sensors
    angles_rad: Expr  # of the joints; the planned ones without encoders

    @classmethod
    def symbols(cls, model: RobotModel) -> Self:
        shapes = [(3,), (2,), (3,), (3,), (3, 4), (3, 4), (len(model.joints),)]
        return cls(*(ca.SX.sym(field.name, *shape) for field, shape in zip(fields(cls), shapes, strict=True)))

    @property
    def vector(self) -> Expr:
        return ca.densify(ca.vertcat(*map(ca.vec, vars(self).values())))


class Formula(Table):
    """Each step is a constant, an entry of `Senses.vector`, or an operation on the results of earlier steps."""

    steps: list[Annotated[tuple[str, list[float]], Strict(False)]] = Field(max_length=_MOST_STEPS)
    results: list[int] = Field(min_length=1, max_length=_MOST_RESULTS)  # by the steps' places

    @classmethod
    def traced(cls, function: Callable[[Senses], Any], model: RobotModel) -> Self:
        senses, names = Senses.symbols(model), {code: name for name, code in _CODES.items()}
        result = function(senses)
        result = ca.vertcat(*result) if isinstance(result, list | tuple) else ca.vec(ca.SX(result))
        graph = ca.Function("own", [senses.vector], [ca.densify(result)], {"cse": True})
        steps, places, results = [], {}, {}
        for k in range(graph.n_instructions()):
            code, sources, targets = (
                graph.instruction_id(k),
                graph.instruction_input(k),
                graph.instruction_output(k),
            )
            if code == ca.OP_OUTPUT:
                results[targets[1]] = places[sources[0]]
                continue
            if code == ca.OP_CONST:
                if not math.isfinite(graph.instruction_constant(k)):
                    raise ValueError(
                        f"{function.__name__} must use casadi's functions, and not math's or float()"
                    )
                steps.append(("constant", [graph.instruction_constant(k)]))
            elif code == ca.OP_INPUT:
                steps.append(("sense", [sources[1]]))
            elif code in names:
                steps.append((names[code], [places[source] for source in sources]))
            else:
                raise ValueError(f"an observation can use only these operations: {', '.join(_CODES)}")
            places[targets[0]] = len(steps) - 1
        if len(steps) > _MOST_STEPS or not 0 < len(results) <= _MOST_RESULTS:
            raise ValueError(
                f"an observation gives 1 to {_MOST_RESULTS} numbers, in at most {_MOST_STEPS} operations"
            )
        return cls(steps=steps, results=[results[index] for index in sorted(results)])

    def __call__(self, senses: Senses) -> Expr:
        values, vector = [], senses.vector
        for name, numbers in self.steps:
            if name == "constant":
                values.append(ca.SX(numbers[0]))
            elif name == "sense":
                values.append(vector[int(numbers[0])] if numbers[0] < vector.numel() else ca.SX(0))
            else:
                apply = ca.SX.unary if name in _UNARY else ca.SX.binary
                values.append(apply(_CODES[name], *(values[int(place)] for place in numbers)))
        results = ca.vertcat(*(values[place] for place in self.results))
        return where(ca.fabs(results) < _ABSURD, results, 0)

    @model_validator(mode="after")
    def _can_be_evaluated(self) -> Self:
        for place, (name, numbers) in enumerate(self.steps):
            is_whole = len(numbers) == 1 + (name in _BINARY)
            looks_back = name in _CODES and all(0 <= each < place for each in numbers)
            if not (is_whole and (looks_back or name == "constant" or (name == "sense" and numbers[0] >= 0))):
                raise ValueError(f"step {place} of an input's formula is damaged")
        if not 0 <= min(self.results) <= max(self.results) < len(self.steps):
            raise ValueError("the results of an input's formula are none of its steps")
        return self
