"""Tokens to trees, with onnxruntime."""

import io
import threading
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice, pairwise
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from nld_dask.base.arrays import Floats
from nld_dask.base.errors import NldError
from nld_dask.parser import folder
from nld_dask.parser.bracketing import Bracket, Bracketing, shifted
from nld_dask.parser.cuts import best_cuts
from nld_dask.parser.decoding import Decoder
from nld_dask.parser.encoding import WordPieces

_SENTENCES_A_STEP = 32
"""The network's weights fill the processor's caches, so the steps around it run many at a time."""

_loading = threading.Lock()


class Parser:
    """A constituency parser. It uses one thread, and several threads may share it."""

    def __init__(self, url: str) -> None:
        manifest = folder.read_manifest(url)

        def part(name: str) -> bytes:
            return folder.read_part(url, manifest, name)

        self._tags: list[str] = manifest["tags"]
        self._vocabulary = WordPieces(part(folder.VOCABULARY).decode().split("\n"))
        pieces = np.load(io.BytesIO(part(folder.PIECES)))
        self._levels, self._scales = pieces["levels"], pieces["scales"]
        chains = [chain.split(" ") for chain in manifest["chains"]]
        self._decoder = Decoder(chains, np.load(io.BytesIO(part(folder.LABELLER))))
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        # Each sentence has shapes of its own, so plans of memory would only pile up.
        options.enable_mem_pattern = False
        # The optimiser would only fuse in SkipLayerNormalization, five times as slow as its parts.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        onnxruntime.disable_telemetry_events()
        self._session = onnxruntime.InferenceSession(
            part(folder.NETWORK), options, providers=["CPUExecutionProvider"]
        )

    def parse(self, sentences: Sequence[Sequence[str]]) -> list[str]:
        """A one-line tree under ROOT for each list of tokens, whatever the other lists are."""
        return [tree.text() for tree in self.bracketings(sentences)]

    def bracketings(self, sentences: Sequence[Sequence[str]]) -> Iterator[Bracketing]:
        """The tree of each sentence. An over-long one is an S over the trees of its parts."""
        if any(
            isinstance(tokens, str) or len(tokens) == 0 or not all(tokens) for tokens in sentences
        ):
            raise NldError(
                "The parser takes each sentence as a list of tokens, none of them empty."
            )
        spans = [list(pairwise(best_cuts(tokens))) for tokens in sentences]
        parts = self._whole_trees(
            tokens[start:stop]
            for tokens, part_spans in zip(sentences, spans, strict=True)
            for start, stop in part_spans
        )
        for tokens, part_spans in zip(sentences, spans, strict=True):
            tags: list[str] = []
            brackets = [Bracket(0, len(tokens), "S")] if len(part_spans) > 1 else []
            for start, _ in part_spans:
                part = next(parts)
                tags += part.tags
                brackets += shifted(part.brackets, start) if start else part.brackets
            yield Bracketing(tokens, tags, brackets)

    def scores(self, sentences: Sequence[Sequence[str]]) -> list[list[Floats]]:
        """The network's outputs for sentences that fit: tags, spans, and the labels' vectors."""
        inputs = [self._inputs(tokens) for tokens in sentences]
        return [self._session.run(None, arrays) for arrays in inputs]

    def _inputs(self, tokens: Sequence[str]) -> dict[str, NDArray[Any]]:
        encoded = self._vocabulary.encode(tokens)
        arrays = {name: np.array(values) for name, values in encoded._asdict().items()}
        arrays["pieces"] = self._levels[arrays["pieces"]] * self._scales[arrays["pieces"]]
        return arrays

    def _whole_trees(self, sentences: Iterator[Sequence[str]]) -> Iterator[Bracketing]:
        while batch := list(islice(sentences, _SENTENCES_A_STEP)):
            for tokens, (tags, *scores) in zip(batch, self.scores(batch), strict=True):
                best_tags = [self._tags[tag] for tag in tags.argmax(1).tolist()]
                yield Bracketing(tokens, best_tags, self._decoder.brackets(*scores))


def cached_parser(url: str) -> Parser:
    identity = folder.parser_identity(url)
    with _loading:
        return _parser(url, identity)


@lru_cache(maxsize=2)
def _parser(url: str, identity: str) -> Parser:
    """Load a parser once for each identity, so that a folder trained again is loaded again."""
    return Parser(url)
