"""A controller's network as a plain C loop over constant weights."""

import textwrap

import numpy as np

from ..controllers.correction import NETWORK_FIELDS
from ..controllers.runtime.controller import ControllerSpec
from ..core.arrays import Array
from ..core.network import INPUT_CLIP
from . import c_text

_ACTIVATIONS = {
    "elu": "x > 0.0f ? x : expf(x) - 1.0f",
    "relu": "x > 0.0f ? x : 0.0f",
    "tanh": "tanhf(x)",
    "silu": "x * (1.0f + tanhf(x / 2.0f)) / 2.0f",
}
_WITHOUT = "#define consult_network(memory) /* this controller has none */"
_WITH = """\
{constants}

static void layer(const float *weights, const float *in, int inputs, float *out, int outputs, int hidden) {{
    int i, j;
    for (j = 0; j < outputs; j++) {{
        float x = *weights++; /* each output's bias comes before its weights */
        for (i = 0; i < inputs; i++) x += *weights++ * in[i];
        out[j] = !hidden ? x : {activation};
    }}
}}

/* It reads and writes the controller's own state, on the ticks that the controller asks for it. */
static void consult_network(float *memory) {{
    float values[2][{width}];
    int i;
    if (memory[{due}] == 0.0f) return;
    for (i = 0; i < {inputs}; i++)
        values[0][i] = fminf(fmaxf((memory[{history} + i] - input_mean[i]) / input_deviation[i], -{clip}), {clip});
{calls}
}}"""


def network_source(spec: ControllerSpec) -> str:
    """The C function that runs the network, or an empty one if there is none."""
    if not (network := spec.network):
        return _WITHOUT
    due, history, correction = (spec.program.state[name].start for name in NETWORK_FIELDS)
    constants, calls = [_array("input_mean", network.mean), _array("input_deviation", network.deviation)], []
    for index, (weights, bias) in enumerate(network.layers):
        hidden = index < len(network.layers) - 1
        out = f"values[{1 - index % 2}]" if hidden else f"memory + {correction}"
        constants.append(_array(f"weights_{index}", np.column_stack([bias, weights.T])))
        calls.append(
            f"    layer(weights_{index}, values[{index % 2}], {len(weights)}, {out}, {len(bias)}, {hidden:d});"
        )
    return _WITH.format(
        constants="\n".join(constants),
        activation=_ACTIVATIONS[network.activation],
        width=max(network.sizes),
        due=due,
        inputs=network.sizes[0],
        history=history,
        clip=c_text.number(INPUT_CLIP),
        calls="\n".join(calls),
    )


def _array(name: str, values: Array) -> str:
    numbers = textwrap.fill(
        ", ".join(map(c_text.number, values.ravel())), 110, initial_indent="    ", subsequent_indent="    "
    )
    return f"static const float {name}[] = {{\n{numbers}}};"
