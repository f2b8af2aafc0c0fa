"""Tokens to trees, with onnxruntime."""

import io
import threading
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

import numpy as np
import onnxruntime

from nld_dask.arrays import Floats
from nld_dask.errors import NldError
from nld_dask.parser import folder
from nld_dask.parser.bracketing import Bracket, Bracketing, shifted
from nld_dask.parser.cuts import best_cuts
from nld_dask.parser.decoding import Decoder
from nld_dask.parser.encoding import Vocabulary

_loading = threading.Lock()


class Parser:
    """A constituency parser. It uses one thread, and several threads may share it."""

    def __init__(self, url: str) -> None:
        manifest = folder.read_manifest(url)

        def part(name: str) -> bytes:
            return folder.read_part(url, manifest, name)

        self._tags: list[str] = manifest["tags"]
        self._vocabulary = Vocabulary(part(folder.VOCABULARY).decode().split("\n"))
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
        return [self.bracketing(tokens).text() for tokens in sentences]

    def bracketing(self, tokens: Sequence[str]) -> Bracketing:
        """The tree of one sentence. An over-long one is an S over the trees of its parts."""
        if isinstance(tokens, str) or len(tokens) == 0 or not all(tokens):
            raise NldError(
                "The parser takes each sentence as a list of tokens, none of them empty."
            )
        cuts = best_cuts(tokens)
        tags: list[str] = []
        brackets = [Bracket(0, len(tokens), "S")] if len(cuts) > 2 else []
        for start, stop in pairwise(cuts):
            part = self._whole(tokens[start:stop])
            tags += part.tags
            brackets += shifted(part.brackets, start) if start else part.brackets
        return Bracketing(tokens, tags, brackets)

    def scores(self, tokens: Sequence[str]) -> list[Floats]:
        """The network's outputs for a sentence that fits: tags, spans, and the labels' vectors."""
        inputs = {
            name: np.array(v) for name, v in self._vocabulary.encode(tokens)._asdict().items()
        }
        inputs["pieces"] = self._levels[inputs["pieces"]] * self._scales[inputs["pieces"]]
        return list(self._session.run(None, inputs))

    def _whole(self, tokens: Sequence[str]) -> Bracketing:
        tags, *scores = self.scores(tokens)
        best_tags = [self._tags[tag] for tag in tags.argmax(1).tolist()]
        return Bracketing(tokens, best_tags, self._decoder.brackets(*scores))


def cached_parser(url: str) -> Parser:
    identity = folder.parser_identity(url)
    with _loading:
        return _parser(url, identity)


@lru_cache(maxsize=2)
def _parser(url: str, identity: str) -> Parser:
    """The identity is in the key, so that a folder trained again is loaded again."""
    return Parser(url)
