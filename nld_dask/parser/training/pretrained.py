"""Start the network from the lower layers of a pretrained, uncased BERT."""

import json
from pathlib import Path

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file

from nld_dask.errors import NldError
from nld_dask.parser.encoding import Vocabulary
from nld_dask.parser.training.network import Network, Sizes

_BERT_NAMES = {
    "attended": "attention.output.dense",
    "attended_norm": "attention.output.LayerNorm",
    "expand": "intermediate.dense",
    "expanded": "output.dense",
    "expanded_norm": "output.LayerNorm",
}


def pretrained_vocabulary(encoder: str) -> Vocabulary:
    return Vocabulary(_file(encoder, "vocab.txt").read_text("utf-8").rstrip("\n").split("\n"))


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
