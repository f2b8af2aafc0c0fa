"""The parser's network in torch: the lower layers of a BERT, a BiLSTM, and three scorers."""

import json
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from nld_dask.base.errors import NldError
from nld_dask.parser.decoding import span_probabilities
from nld_dask.parser.encoding import ENDINGS, SHAPES, WordPieces
from nld_dask.parser.training.examples import Batch

NORM_EPSILON = 1e-12
LEAK = 0.1
WORD_SHORTCUT = 0.25
SPAN_SIZE = 128
LABEL_SIZE = 160
ROLE_SIZES = (SPAN_SIZE, SPAN_SIZE, LABEL_SIZE, LABEL_SIZE)
"""A gap between words has four vectors: as a span's start and stop, and the same for its label."""

_WIDTHS = 32
_ENDING_SIZE = 32
_POSITIONS = 512
_ENCODER_DROPOUT = 0.1
_DROPOUT = 0.2
_MASK_POOL = 1 << 22

_BERT_NAMES = {
    "attended": "attention.output.dense",
    "attended_norm": "attention.output.LayerNorm",
    "expand": "intermediate.dense",
    "expanded": "output.dense",
    "expanded_norm": "output.LayerNorm",
}


class Sizes(NamedTuple):
    pieces: int
    hidden: int
    head: int
    heads: Sequence[int]
    """For each layer."""
    neurons: Sequence[int]
    tags: int
    chains: int


@cache
def _masks(rate: float) -> Tensor:
    draws = torch.rand(_MASK_POOL, generator=torch.Generator().manual_seed(0))
    return (draws >= rate) / (1 - rate)


def _dropout(values: Tensor, rate: float, training: bool) -> Tensor:
    """Dropout by a slice of one long mask: fresh masks take a tenth of a step on a CPU."""
    if not training:
        return values
    start = int(torch.randint(_MASK_POOL - values.numel(), ()))
    return values * _masks(rate)[start : start + values.numel()].view(values.shape)


class Layer(nn.Module):
    """A BERT layer with any number of heads and neurons."""

    def __init__(self, hidden: int, head: int, heads: int, neurons: int) -> None:
        super().__init__()
        self.head = head
        self.attend = nn.Linear(hidden, 3 * heads * head)
        self.attended = nn.Linear(heads * head, hidden)
        self.attended_norm = nn.LayerNorm(hidden, NORM_EPSILON)
        self.expand = nn.Linear(hidden, neurons)
        self.expanded = nn.Linear(neurons, hidden)
        self.expanded_norm = nn.LayerNorm(hidden, NORM_EPSILON)

    def forward(self, states: Tensor, padding: Tensor) -> Tensor:
        rows, length, _ = states.shape
        query, key, value = (
            self.attend(states).view(rows, length, 3, -1, self.head).permute(2, 0, 3, 1, 4)
        )
        attention = (query @ key.mT * self.head**-0.5 + padding).softmax(-1)
        attention = _dropout(attention, _ENCODER_DROPOUT, self.training)
        update = self.attended((attention @ value).transpose(1, 2).flatten(2))
        states = self.attended_norm(states + _dropout(update, _ENCODER_DROPOUT, self.training))
        update = self.expanded(functional.gelu(self.expand(states)))
        update = _dropout(update, _ENCODER_DROPOUT, self.training)
        output: Tensor = self.expanded_norm(states + update)
        return output


class Scores(NamedTuple):
    tags: Tensor
    spans: Tensor
    label_starts: Tensor
    label_stops: Tensor


class Network(nn.Module):
    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        hidden = sizes.hidden
        self.pieces = nn.Embedding(sizes.pieces, hidden).requires_grad_(False)
        self.positions = nn.Embedding(_POSITIONS, hidden).requires_grad_(False)
        self.shapes = nn.Embedding(SHAPES, hidden)
        self.norm = nn.LayerNorm(hidden, NORM_EPSILON)
        self.layers = nn.ModuleList(
            Layer(hidden, sizes.head, heads, neurons)
            for heads, neurons in zip(sizes.heads, sizes.neurons, strict=True)
        )
        self.endings = nn.Embedding(ENDINGS, _ENDING_SIZE)
        self.forwards = nn.LSTM(hidden + _ENDING_SIZE, hidden // 2, batch_first=True)
        self.backwards = nn.LSTM(hidden + _ENDING_SIZE, hidden // 2, batch_first=True)
        self.word_norm = nn.LayerNorm(hidden, NORM_EPSILON)
        self.tags = nn.Linear(hidden, sizes.tags)
        self.roles = nn.Linear(2 * hidden, sum(ROLE_SIZES))
        self.span_product = nn.Linear(SPAN_SIZE, SPAN_SIZE)
        self.span_start = nn.Linear(SPAN_SIZE, 1)
        self.span_widths = nn.Parameter(torch.zeros(_WIDTHS))
        self.label_widths = nn.Parameter(torch.zeros(_WIDTHS, LABEL_SIZE))
        self.chains = nn.Linear(LABEL_SIZE, sizes.chains)
        for weight in (self.shapes.weight, self.endings.weight, self.span_product.weight):
            nn.init.zeros_(weight)

    def encoder(self) -> list[Layer]:
        return [layer for layer in self.layers if isinstance(layer, Layer)]

    def sizes(self) -> Sizes:
        layers = self.encoder()
        return Sizes(
            self.pieces.num_embeddings,
            self.pieces.embedding_dim,
            layers[0].head,
            [layer.attended.in_features // layer.head for layer in layers],
            [layer.expanded.in_features for layer in layers],
            self.tags.out_features,
            self.chains.out_features,
        )

    def encode(self, batch: Batch) -> Tensor:
        places = torch.arange(batch.pieces.shape[1])
        states = self.pieces(batch.pieces) + self.positions(places) + self.shapes(batch.shapes)
        encoded = _dropout(self.norm(states), _ENCODER_DROPOUT, self.training)
        padding = (places >= batch.piece_counts[:, None])[:, None, None] * -1e4
        for layer in self.layers:
            encoded = layer(encoded, padding)
        return encoded

    def forward(self, batch: Batch) -> Scores:
        states = self.encode(batch)
        words = _taken(states, batch.firsts) + _taken(states, batch.lasts)
        inputs = _dropout(
            torch.cat([words, self.endings(batch.endings)], -1), _DROPOUT, self.training
        )
        # Each row is reversed within its own length, so that padding comes last both ways.
        reverse = (batch.word_counts[:, None] - 1 - torch.arange(words.shape[1])) % words.shape[1]
        backwards = _taken(self.backwards(_taken(inputs, reverse))[0], reverse)
        context = torch.cat([self.forwards(inputs)[0], backwards], -1)
        words = _dropout(self.word_norm(context + WORD_SHORTCUT * words), _DROPOUT, self.training)
        gaps = self.roles(torch.cat([words[:, :-1], words[:, 1:]], -1))
        starts, stops, label_starts, label_stops = torch.split(gaps, list(ROLE_SIZES), -1)
        starts, stops = (
            _dropout(functional.leaky_relu(role, LEAK), _ENCODER_DROPOUT, self.training)
            for role in (starts, stops)
        )
        spans = self.span_product(starts) @ stops.mT * SPAN_SIZE**-0.5 + self.span_start(starts)
        return Scores(self.tags(words[:, 1:-1]), spans, label_starts, label_stops)

    def loss(self, batch: Batch) -> Tensor:
        """The negative log-likelihood of the gold spans, their labels and the tags, summed."""
        scores = self.forward(batch)
        gaps = torch.arange(scores.spans.shape[1])
        spans = scores.spans + self.span_widths[(gaps - gaps[:, None]).clamp(0, _WIDTHS - 1)]
        rows, starts, stops, chains = batch.spans.T
        hidden = scores.label_starts[rows, starts] + scores.label_stops[rows, stops]
        hidden = hidden + self.label_widths[(stops - starts).clamp(max=_WIDTHS - 1)]
        labels = self.chains(_dropout(hidden.relu(), _ENCODER_DROPOUT, self.training))
        return (
            _log_partition(spans, batch.word_counts.tolist())
            - spans[rows, starts, stops].sum()
            + functional.cross_entropy(labels, chains, reduction="sum")
            + functional.cross_entropy(
                scores.tags.flatten(0, 1), batch.tags.flatten(), reduction="sum"
            )
        )


def _taken(states: Tensor, places: Tensor) -> Tensor:
    rows = places + torch.arange(len(states))[:, None] * states.shape[1]
    return states.flatten(0, 1).index_select(0, rows.flatten()).view(*places.shape, -1)


def _log_partition(spans: Tensor, word_counts: Sequence[int]) -> Tensor:
    """The sum of the sentences' log partitions, whose gradient is the spans' probabilities."""
    scores = spans.detach().numpy()
    probabilities = np.zeros_like(scores)
    total = 0.0
    for row, count in enumerate(word_counts):
        marginals = np.zeros((count - 1, count - 1), np.float32)
        total += span_probabilities(scores[row, : count - 1, : count - 1].copy(), marginals)
        probabilities[row, : count - 1, : count - 1] = marginals
    return total + ((spans - spans.detach()) * torch.from_numpy(probabilities)).sum()


def pretrained_vocabulary(encoder: str) -> WordPieces:
    return WordPieces(_file(encoder, "vocab.txt").read_text("utf-8").rstrip("\n").split("\n"))


def pretrained_network(encoder: str, layers: int, tags: int, chains: int) -> Network:
    config = json.loads(_file(encoder, "config.json").read_bytes())
    if config.get("model_type") != "bert":
        raise NldError(f"The encoder {encoder} is not a BERT: name one, such as a MiniLM.")
    bert = {
        name.removeprefix("bert.").replace(".gamma", ".weight").replace(".beta", ".bias"): weight
        for name, weight in load_file(_file(encoder, "model.safetensors")).items()
    }
    layers = min(layers, config["num_hidden_layers"])
    hidden, heads = config["hidden_size"], config["num_attention_heads"]
    neurons = [config["intermediate_size"]] * layers
    network = Network(
        Sizes(
            config["vocab_size"], hidden, hidden // heads, [heads] * layers, neurons, tags, chains
        )
    )
    first_segment = bert["embeddings.token_type_embeddings.weight"][0]
    state = {
        "pieces.weight": bert["embeddings.word_embeddings.weight"],
        "positions.weight": bert["embeddings.position_embeddings.weight"] + first_segment,
    }
    for kind in ("weight", "bias"):
        state[f"norm.{kind}"] = bert[f"embeddings.LayerNorm.{kind}"]
        for layer in range(layers):
            source = f"encoder.layer.{layer}"
            state[f"layers.{layer}.attend.{kind}"] = torch.cat(
                [bert[f"{source}.attention.self.{p}.{kind}"] for p in ("query", "key", "value")]
            )
            for ours, theirs in _BERT_NAMES.items():
                state[f"layers.{layer}.{ours}.{kind}"] = bert[f"{source}.{theirs}.{kind}"]
    network.load_state_dict(state, strict=False)
    return network


def _file(encoder: str, name: str) -> Path:
    """A file of a local folder or of a model on the Hugging Face Hub."""
    if (Path(encoder) / name).is_file():
        return Path(encoder) / name
    if Path(encoder).is_dir() or Path(encoder).is_absolute():
        raise NldError(f"The encoder's folder {encoder} has no {name}.")
    try:
        return Path(hf_hub_download(encoder, name))
    except (OSError, ValueError) as error:
        raise NldError(
            f"Could not fetch {name} of the encoder {encoder} ({type(error).__name__}): check "
            "the name and the connection, or give a folder that holds the model."
        ) from None
