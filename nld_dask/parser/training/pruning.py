"""Shrink the encoder by whole heads and neurons, so that plain matrix products get faster.

A unit's importance is the first-order change in the loss without it. What a dropped unit added
to its layer's output is refitted by least squares from the units that stay.
"""

from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor, nn

from nld_dask.parser.training.examples import Batch
from nld_dask.parser.training.network import Network

_NEURON_STEP = 16
_RIDGE = 0.02


class _Survey:
    """What some batches show about the inputs of one output projection."""

    def __init__(self, linear: nn.Linear, unit: int) -> None:
        size = linear.in_features
        self.linear, self.unit = linear, unit
        self.importance = torch.zeros(size // unit)
        self.products = torch.zeros(size, size)
        self.sums = torch.zeros(size)
        self.count = 0

    def watch(self, inputs: Tensor) -> None:
        values = inputs.detach()
        rows = values.flatten(0, 1)
        self.products.addmm_(rows.T, rows)
        self.sums += rows.sum(0)
        self.count += len(rows)
        inputs.register_hook(partial(self._weigh, values))  # type: ignore[no-untyped-call]

    def _weigh(self, values: Tensor, gradient: Tensor) -> None:
        change = ((values - self.sums / self.count) * gradient).sum(1)
        self.importance += change.view(len(values), -1, self.unit).sum(-1).abs().sum(0)

    def shrink(self, units: int) -> Tensor:
        """Keep the best units of the projection, and return the inputs that they are."""
        best = self.importance.topk(units).indices.sort().values
        kept = (best[:, None] * self.unit + torch.arange(self.unit)).flatten()
        mean = self.sums / self.count
        covariance = (self.products / self.count - mean[:, None] * mean).double()
        weight = self.linear.weight.data
        lost = weight.index_fill(1, kept, 0)
        among_kept = covariance[kept][:, kept]
        among_kept += torch.eye(len(kept)) * (_RIDGE * among_kept.diagonal().mean() + 1e-9)
        refit = torch.linalg.solve(among_kept, covariance[kept] @ lost.T.double()).T.float()
        bias = self.linear.bias.data + lost @ mean - refit @ mean[kept]
        _replace(self.linear, weight[:, kept] + refit, bias)
        return kept


def prune(network: Network, batches: Sequence[Batch], heads: int, neurons: int) -> None:
    """Leave the encoder about so many heads and neurons in all, in whichever layers need them."""
    layers = network.encoder()
    attention = [_Survey(layer.attended, layer.head) for layer in layers]
    expansion = [_Survey(layer.expanded, 1) for layer in layers]
    hooks = [
        survey.linear.register_forward_pre_hook(lambda _, inputs, s=survey: s.watch(inputs[0]))
        for survey in attention + expansion
    ]
    network.eval()
    for batch in batches:
        torch.autograd.grad(network.loss(batch), network.shapes.weight)
    network.train()
    for hook in hooks:
        hook.remove()
    for layer, survey, units in zip(layers, attention, _allot(attention, heads, 1), strict=True):
        size = layer.attended.in_features
        kept = survey.shrink(units)
        _keep_outputs(layer.attend, torch.cat([kept, kept + size, kept + 2 * size]))
    allotted = _allot(expansion, neurons, _NEURON_STEP)
    for layer, survey, units in zip(layers, expansion, allotted, strict=True):
        _keep_outputs(layer.expand, survey.shrink(units))


def _allot(surveys: Sequence[_Survey], total: int, step: int) -> list[int]:
    """How many of the best `total` units each layer has, as a positive multiple of `step`."""
    importance = torch.cat([survey.importance for survey in surveys])
    least = importance.topk(min(total, len(importance))).values[-1]
    counts = [int((survey.importance >= least).sum()) for survey in surveys]
    return [
        min(max(round(count / step), 1) * step, len(survey.importance))
        for count, survey in zip(counts, surveys, strict=True)
    ]


def _keep_outputs(linear: nn.Linear, kept: Tensor) -> None:
    _replace(linear, linear.weight.data[kept], linear.bias.data[kept])


def _replace(linear: nn.Linear, weight: Tensor, bias: Tensor) -> None:
    linear.weight, linear.bias = nn.Parameter(weight.contiguous()), nn.Parameter(bias)
    linear.out_features, linear.in_features = weight.shape
