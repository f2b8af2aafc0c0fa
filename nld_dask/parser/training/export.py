"""Write a trained network as an 8-bit ONNX graph that reads one sentence a call.

The graph is laid out by hand in onnxruntime's fused operators. With one sentence a call, the
scales of its activations come from that sentence alone.
"""

import io
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from onnx import NodeProto, TensorProto, helper, numpy_helper
from torch import Tensor, nn

from nld_dask.parser import folder
from nld_dask.parser.encoding import WordPieces
from nld_dask.parser.training.network import (
    LEAK,
    NORM_EPSILON,
    ROLE_SIZES,
    SPAN_SIZE,
    WORD_SHORTCUT,
    Layer,
    Network,
)

_RUNTIME = "com.microsoft"
# With seven bits, AVX2's 16-bit sums of two products cannot saturate.
_WEIGHT_LEVELS = 63
_PIECE_LEVELS = 127


def export(
    network: Network,
    vocabulary: WordPieces,
    tags: Sequence[str],
    chains: Sequence[Sequence[str]],
    url: str,
    record: Mapping[str, Any],
) -> None:
    """Write the folder that `load_parser` reads. `record` says how the network was trained."""
    with torch.no_grad():
        levels, scales = _quantised(network.pieces.weight, _PIECE_LEVELS)
        parts = {
            folder.NETWORK: _graph(network),
            folder.PIECES: _arrays(levels=levels, scales=scales[:, None]),
            folder.LABELLER: _arrays(
                span_widths=network.span_widths,
                label_widths=network.label_widths,
                weights=network.chains.weight.T.contiguous(),
                biases=network.chains.bias,
            ),
            folder.VOCABULARY: "\n".join(vocabulary.pieces).encode(),
        }
    chain_names = [" ".join(chain) for chain in chains]
    folder.write_folder(url, parts, {"training": record, "tags": tags, "chains": chain_names})


def _arrays(**tensors: Tensor) -> bytes:
    data = io.BytesIO()
    arrays: dict[str, Any] = {name: tensor.detach().numpy() for name, tensor in tensors.items()}
    np.savez(data, **arrays)
    return data.getvalue()


def _quantised(weight: Tensor, levels: int) -> tuple[Tensor, Tensor]:
    """Whole numbers, and a scale for each row."""
    scales = weight.abs().amax(-1).clamp(min=1e-12) / levels
    return (weight / scales[..., None]).round().to(torch.int8), scales


def _matrix(weight: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """A weight as onnxruntime takes it: transposed, with each output's scale and zero point."""
    levels, scales = _quantised(weight, _WEIGHT_LEVELS)
    return levels.mT, scales, torch.zeros_like(scales, dtype=torch.int8)


class _Builder:
    def __init__(self) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def many(self, operator: str, count: int, *inputs: str | Tensor, **options: Any) -> list[str]:
        """Add a node, and return the names of its outputs."""
        outputs = [f"{operator}_{len(self.nodes)}_{place}" for place in range(count)]
        names = [given if isinstance(given, str) else self._constant(given) for given in inputs]
        self.nodes.append(helper.make_node(operator, names, outputs, **options))
        return outputs

    def one(self, operator: str, *inputs: str | Tensor, **options: Any) -> str:
        return self.many(operator, 1, *inputs, **options)[0]

    def linear(self, states: str, weight: Tensor, bias: Tensor) -> str:
        return self.one("DynamicQuantizeMatMul", states, *_matrix(weight), bias, domain=_RUNTIME)

    def norm_of_sum(self, first: str, second: str, norm: nn.LayerNorm) -> str:
        total = self.one("Add", first, second)
        return self.one("LayerNormalization", total, norm.weight, norm.bias, epsilon=NORM_EPSILON)

    def rows(self, states: str, start: int, stop: int = 1 << 30) -> str:
        return self.one("Slice", states, *torch.tensor([[start], [stop], [0]]))

    def layer(self, states: str, layer: Layer) -> str:
        levels, scale, zero = self.many("DynamicQuantizeLinear", 3, states)
        weight, scales, zeros = _matrix(layer.attend.weight)
        update = self.one(
            "QAttention",
            *(levels, weight, layer.attend.bias, scale, scales, "", zero, zeros),
            num_heads=layer.attended.in_features // layer.head,
            domain=_RUNTIME,
        )
        update = self.linear(update, layer.attended.weight, layer.attended.bias)
        states = self.norm_of_sum(states, update, layer.attended_norm)
        update = self.linear(states, layer.expand.weight, layer.expand.bias)
        update = self.one("Gelu", update, domain=_RUNTIME)
        update = self.linear(update, layer.expanded.weight, layer.expanded.bias)
        return self.norm_of_sum(states, update, layer.expanded_norm)

    def bilstm(self, inputs: str, *directions: nn.LSTM) -> str:
        def stacked(name: str) -> Tensor:
            # ONNX orders the gates input, output, forget, cell.
            gates = [lstm.get_parameter(f"{name}_l0").chunk(4) for lstm in directions]
            return torch.stack([torch.cat([i, o, f, c]) for i, f, c, o in gates])

        incoming, recurrent = _matrix(stacked("weight_ih")), _matrix(stacked("weight_hh"))
        states = self.one(
            "DynamicQuantizeLSTM",
            self.one("Unsqueeze", inputs, torch.tensor([1])),
            *(incoming[0], recurrent[0], torch.cat([stacked("bias_ih"), stacked("bias_hh")], 1)),
            *("", "", "", "", *incoming[1:], *recurrent[1:]),
            hidden_size=directions[0].hidden_size,
            direction="bidirectional",
            domain=_RUNTIME,
        )
        return self.one("Flatten", states, axis=1)

    def _constant(self, tensor: Tensor) -> str:
        name = f"constant_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(tensor.detach().contiguous().numpy(), name))
        return name


def _graph(network: Network) -> bytes:
    """`Network.forward`, from the pieces' vectors on."""
    build = _Builder()
    first_axis = torch.tensor([0])
    length = build.one("Shape", "shapes")
    positions = build.one("Slice", network.positions.weight, first_axis, length)
    added = build.one("Add", positions, build.one("Gather", network.shapes.weight, "shapes"))
    states = build.one("Unsqueeze", build.norm_of_sum("pieces", added, network.norm), first_axis)
    for layer in network.encoder():
        states = build.layer(states, layer)
    states = build.one("Squeeze", states, first_axis)

    words = build.one("Add", *(build.one("Gather", states, ends) for ends in ("firsts", "lasts")))
    endings = build.one("Gather", network.endings.weight, "endings")
    inputs = build.one("Concat", words, endings, axis=1)
    context = build.bilstm(inputs, network.forwards, network.backwards)
    shortcut = build.one("Mul", words, torch.tensor(WORD_SHORTCUT))
    words = build.norm_of_sum(context, shortcut, network.word_norm)
    tags = build.linear(build.rows(words, 1, -1), network.tags.weight, network.tags.bias)

    gaps = build.one("Concat", build.rows(words, 0, -1), build.rows(words, 1), axis=1)
    gaps = build.linear(gaps, network.roles.weight, network.roles.bias)
    roles = build.many("Split", len(ROLE_SIZES), gaps, torch.tensor(ROLE_SIZES), axis=1)
    starts, stops = (build.one("LeakyRelu", role, alpha=LEAK) for role in roles[:2])
    product, alone = network.span_product, network.span_start
    spans = build.one(
        "Gemm",
        build.one("Gemm", starts, product.weight, product.bias, transB=1),
        stops,
        build.one("Gemm", starts, alone.weight, alone.bias, transB=1),
        transB=1,
        alpha=SPAN_SIZE**-0.5,
    )

    describe = helper.make_tensor_value_info
    graph = helper.make_graph(
        build.nodes,
        "parser",
        [describe("pieces", TensorProto.FLOAT, [None, network.pieces.embedding_dim])]
        + [
            describe(n, TensorProto.INT64, [None]) for n in ("shapes", "firsts", "lasts", "endings")
        ],
        [describe(name, TensorProto.FLOAT, None) for name in (tags, spans, *roles[2:])],
        build.constants,
    )
    operator_sets = [helper.make_opsetid("", 17), helper.make_opsetid(_RUNTIME, 1)]
    model = helper.make_model(graph, ir_version=8, opset_imports=operator_sets)
    return bytes(model.SerializeToString())
