"""The settings of a training run."""

from dataclasses import dataclass


@dataclass(frozen=True)
class TrainingSettings:
    """The network's source and size. The defaults made the bundled parser."""

    encoder: str = "sentence-transformers/all-MiniLM-L12-v2"
    """An uncased BERT: a folder, or a name on the Hugging Face Hub."""
    layers: int = 6
    """How many of its lower layers to use."""
    heads: int = 40
    """The attention heads that pruning leaves, over all layers."""
    neurons: int = 2560
    """The feed-forward neurons that pruning leaves, over all layers."""
    encoder_rate: float = 2e-4
    rate: float = 1.5e-3
    """The peak learning rate of everything above the encoder."""
    steps_per_checkpoint: int = 250
