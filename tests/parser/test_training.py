# ruff: noqa: E402
import json
from itertools import product
from random import Random

import numpy as np
import pytest
from click.testing import CliRunner

for module in ("torch", "onnx", "safetensors", "huggingface_hub"):
    pytest.importorskip(module, reason="training a parser needs the `train` extra")

import torch
from safetensors.torch import save_file

from nld_dask.base import files
from nld_dask.base.errors import NldError
from nld_dask.cli import nld
from nld_dask.parser import load_parser, parser_identity
from nld_dask.parser.training import CHECKPOINT, TrainingSettings, examples, train_parser
from nld_dask.parser.training.export import export
from nld_dask.parser.training.network import pretrained_network, pretrained_vocabulary
from nld_dask.parser.training.pruning import prune

NOUNS, VERBS = ["dog", "cat", "man"], ["saw", "met"]
TREES = [
    f"(ROOT (S (NP (DT the) (NN {a})) (VP (VBD {verb}) (NP (DT a) (NN {b}))) (. .)))"
    for a, verb, b in product(NOUNS, VERBS, NOUNS)
]
PIECES = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "the", "a", ".", *NOUNS, *VERBS]
HIDDEN, NEURONS = 32, 64


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    """A two-layer BERT with random weights."""
    folder = tmp_path_factory.mktemp("encoder")
    torch.manual_seed(0)
    tables = {"word": len(PIECES), "position": 512, "token_type": 2}
    weights = {
        f"embeddings.{name}_embeddings.weight": torch.randn(rows, HIDDEN) / (1 + (name != "word"))
        for name, rows in tables.items()
    }
    shapes = {"embeddings.LayerNorm": (HIDDEN,)}
    for layer in ("encoder.layer.0", "encoder.layer.1"):
        for name in ("self.query", "self.key", "self.value", "output.dense"):
            shapes[f"{layer}.attention.{name}"] = HIDDEN, HIDDEN
        shapes[f"{layer}.intermediate.dense"] = NEURONS, HIDDEN
        shapes[f"{layer}.output.dense"] = HIDDEN, NEURONS
        shapes[f"{layer}.attention.output.LayerNorm"] = (HIDDEN,)
        shapes[f"{layer}.output.LayerNorm"] = (HIDDEN,)
    for name, shape in shapes.items():
        weights[f"{name}.weight"] = torch.randn(shape) / 10 + (len(shape) == 1)
        weights[f"{name}.bias"] = torch.randn(shape[0]) / 10
    save_file(weights, folder / "model.safetensors")
    config = {"model_type": "bert", "vocab_size": len(PIECES), "hidden_size": HIDDEN}
    config |= {"num_hidden_layers": 2, "num_attention_heads": 4, "intermediate_size": NEURONS}
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "vocab.txt").write_text("\n".join(PIECES) + "\n")
    return str(folder)


@pytest.fixture
def treebank(tmp_path):
    (tmp_path / "trees").mkdir()
    (tmp_path / "trees" / "toy.mrg").write_text("\n".join(TREES[1:]))
    (tmp_path / "trees" / "LICENSE.txt").write_text("(c) nobody")
    return str(tmp_path / "trees")


@pytest.fixture
def untrained(encoder, treebank):
    source = examples.ExampleStream(
        [examples.read_trees(treebank)], [1], pretrained_vocabulary(encoder)
    )
    return source, pretrained_network(encoder, 2, len(source.tags), len(source.chains)).eval()


def test_the_command_trains_a_parser_that_parses_a_new_sentence(encoder, treebank, tmp_path):
    out = tmp_path / "parser"
    options = ["--encoder", encoder, "--steps", "120", "--heads", "4", "--neurons", "64"]
    result = CliRunner().invoke(nld, ["train-parser", treebank, "--out", str(out), *options])
    assert result.exit_code == 0, result.exception
    assert load_parser(str(out)).parse([["the", "dog", "saw", "a", "dog", "."]]) == TREES[:1]
    assert not (out / CHECKPOINT).exists()


def test_a_resumed_run_ends_as_an_unbroken_one(encoder, treebank, tmp_path, monkeypatch):
    network = TrainingSettings(encoder, heads=4, neurons=64, steps_per_checkpoint=3)
    settings = {"steps": 12, "settings": network}
    unbroken, broken = str(tmp_path / "unbroken"), str(tmp_path / "broken")
    train_parser([treebank], unbroken, **settings)
    write = files.write_bytes

    def save_and_stop(url, data):
        write(url, data)
        if url.endswith(CHECKPOINT):
            raise KeyboardInterrupt

    monkeypatch.setattr(files, "write_bytes", save_and_stop)
    for _ in range(4):
        with pytest.raises(KeyboardInterrupt):
            train_parser([treebank], broken, **settings)
    with pytest.raises(NldError, match="other trees or settings"):
        train_parser([treebank], broken, seed=1, **settings)
    train_parser([treebank], broken, **settings)
    assert parser_identity(broken) == parser_identity(unbroken)


def test_the_exported_graph_scores_as_the_network_does(untrained, tmp_path):
    source, network = untrained
    for weight in (network.shapes.weight, network.endings.weight, network.span_product.weight):
        torch.nn.init.normal_(weight, std=0.3)
    export(network, source.vocabulary, source.tags, source.chains, str(tmp_path), {})
    words = ["The", "dog", "met", "a", "Zebra-cat", "."]
    fields = [torch.tensor([field]) for field in source.vocabulary.encode(words)]
    counts = [torch.tensor([fields[field].shape[1]]) for field in (0, 2)]
    expected = network(examples.Batch(*fields, *counts, None, None))
    for found, wanted in zip(load_parser(str(tmp_path)).scores([words])[0], expected, strict=True):
        wanted = wanted[0].detach().numpy()
        assert np.linalg.norm(found - wanted) < 0.06 * np.linalg.norm(wanted)


def test_pruning_hands_the_work_of_a_dropped_neuron_to_its_twin(untrained):
    source, network = untrained
    for layer in network.encoder():
        for weight in (layer.expand.weight.data, layer.expand.bias.data):
            weight[16:] = torch.cat([weight[:16]] * 3)
        layer.expanded.weight.data[:, 16:] = layer.expanded.weight.data[:, :16].repeat(1, 3) / 3
    batches = source.batches(Random(0))
    survey, fresh = [next(batches) for _ in range(8)], next(batches)
    before = network.encode(fresh)
    prune(network, survey, heads=8, neurons=64)
    assert sum(network.sizes().neurons) == 64
    assert (network.eval().encode(fresh) - before).norm() < 0.03 * before.norm()


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("absent", {}, "does not exist"),
        ("trees/LICENSE.txt", {}, "holds no bracketed trees"),
        ("trees", {"shares": [1, 2]}, "a share above 0 for each"),
        ("trees", {"minutes": 0}, "must be above 0"),
    ],
)
def test_mistakes_are_named(encoder, treebank, tmp_path, name, options, message):
    with pytest.raises(NldError, match=message):
        train_parser(
            [str(tmp_path / name)], str(tmp_path), settings=TrainingSettings(encoder), **options
        )


def test_a_folder_that_is_no_encoder_is_named(treebank, tmp_path):
    with pytest.raises(NldError, match=r"has no vocab\.txt"):
        train_parser([treebank], str(tmp_path), settings=TrainingSettings(treebank))
