"""Fine-tune, prune and go on fine-tuning, within a budget of minutes or steps."""

import io
import logging
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from itertools import islice
from random import Random
from typing import Any

import torch

from nld_dask.base import files
from nld_dask.base.errors import NldError
from nld_dask.parser.training.examples import Batch, ExampleStream
from nld_dask.parser.training.network import Network, Sizes, pretrained_network
from nld_dask.parser.training.pruning import prune
from nld_dask.parser.training.settings import TrainingSettings

_CHECKPOINT_FORMAT = 1
_BATCHES_PER_STEP = 2
_WARM_UP_STEPS = 60
_PRUNE_AT = (0.10, 0.14, 0.18, 0.22, 0.26, 0.30)
"""The shares of the budget at which the encoder shrinks, each time by the same factor."""
_SURVEY_BATCHES = 32
_DECAY_FROM = 0.35
_WORDS_PER_STEP = 600

_log = logging.getLogger(__name__)


@dataclass
class Progress:
    steps: int = 0
    seconds: float = 0.0
    prunings: int = 0
    pruned_at_step: int = 0


@dataclass
class TrainingLoop:
    examples: ExampleStream
    settings: TrainingSettings
    seed: int
    minutes: float
    steps: int | None
    """When given, it is the budget in place of `minutes`."""
    checkpoint: str
    identity: str
    """Names the trees and settings, so that no other run's checkpoint is taken up."""

    def run(self) -> tuple[Network, Progress]:
        torch.manual_seed(self.seed)
        network, progress, moments = self._start()
        optimiser = self._optimiser(network)
        if moments:
            optimiser.load_state_dict(moments)
        while self._done(progress) < 1:
            # Seeding each stretch makes a resumed run draw what an unbroken one would.
            random = Random(f"{self.seed} {progress.steps}")
            torch.manual_seed(random.getrandbits(63))
            batches = self.examples.batches(random)
            losses: list[float] = []
            while len(losses) < self.settings.steps_per_checkpoint and self._done(progress) < 1:
                began = time.monotonic()
                if self._prune_if_due(network, progress, batches):
                    optimiser = self._optimiser(network)
                losses.append(self._step(network, optimiser, progress, batches))
                progress.seconds += time.monotonic() - began
            self._save(network, optimiser, progress)
            done, loss = min(self._done(progress), 1), sum(losses) / len(losses)
            _log.info("%3.0f%%  step %d  loss %.3f", 100 * done, progress.steps, loss)
        return network.eval(), progress

    def _done(self, progress: Progress) -> float:
        return progress.steps / self.steps if self.steps else progress.seconds / (60 * self.minutes)

    def _step(
        self,
        network: Network,
        optimiser: torch.optim.Optimizer,
        progress: Progress,
        batches: Iterator[Batch],
    ) -> float:
        warmth = min(1.0, (progress.steps - progress.pruned_at_step + 1) / _WARM_UP_STEPS)
        decay = min(1.0, (1 - self._done(progress)) / (1 - _DECAY_FROM))
        for group in optimiser.param_groups:
            group["lr"] = group["peak"] * warmth * decay
        total = 0.0
        for batch in islice(batches, _BATCHES_PER_STEP):
            loss = network.loss(batch) / _WORDS_PER_STEP
            torch.autograd.backward(loss)
            total += loss.item()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 2.0)
        optimiser.step()
        optimiser.zero_grad()
        progress.steps += 1
        return total

    def _prune_if_due(self, network: Network, progress: Progress, batches: Iterator[Batch]) -> bool:
        due = sum(share <= self._done(progress) for share in _PRUNE_AT)
        if due <= progress.prunings:
            return False
        part = (due - progress.prunings) / (len(_PRUNE_AT) - progress.prunings)
        heads, neurons = sum(network.sizes().heads), sum(network.sizes().neurons)
        prune(
            network,
            list(islice(batches, _SURVEY_BATCHES)),
            round(heads * (self.settings.heads / heads) ** part),
            round(neurons * (self.settings.neurons / neurons) ** part),
        )
        progress.prunings, progress.pruned_at_step = due, progress.steps
        _log.info("pruned to heads %s, neurons %s", network.sizes().heads, network.sizes().neurons)
        return True

    def _optimiser(self, network: Network) -> torch.optim.Optimizer:
        encoder: list[torch.Tensor] = []
        rest: list[torch.Tensor] = []
        for name, weight in network.named_parameters():
            if weight.requires_grad:
                is_encoder = name.startswith(("layers.", "norm.", "shapes."))
                (encoder if is_encoder else rest).append(weight)
        groups: list[dict[str, Any]] = [
            {"params": encoder, "peak": self.settings.encoder_rate, "weight_decay": 0.01},
            {"params": rest, "peak": self.settings.rate, "weight_decay": 0.05},
        ]
        return torch.optim.AdamW(groups, betas=(0.9, 0.99), fused=True)

    def _start(self) -> tuple[Network, Progress, dict[str, Any]]:
        if not files.exists(self.checkpoint):
            tags, chains = len(self.examples.tags), len(self.examples.chains)
            network = pretrained_network(self.settings.encoder, self.settings.layers, tags, chains)
            return network, Progress(), {}
        saved = torch.load(io.BytesIO(files.read_bytes(self.checkpoint)), weights_only=True)
        if (saved["format"], saved["identity"]) != (_CHECKPOINT_FORMAT, self.identity):
            raise NldError(
                f"{self.checkpoint} is from a run with other trees or settings: "
                "delete it, or train into another folder."
            )
        network = Network(Sizes(**saved["sizes"]))
        network.load_state_dict(saved["network"])
        _log.info("resuming from step %d", saved["progress"]["steps"])
        return network, Progress(**saved["progress"]), saved["optimiser"]

    def _save(self, network: Network, optimiser: torch.optim.Optimizer, progress: Progress) -> None:
        saved = {
            "format": _CHECKPOINT_FORMAT,
            "identity": self.identity,
            "sizes": network.sizes()._asdict(),
            "progress": asdict(progress),
            "network": network.state_dict(),
            "optimiser": optimiser.state_dict(),
        }
        data = io.BytesIO()
        torch.save(saved, data)
        files.write_bytes(self.checkpoint, data.getvalue())
