"""Treebank files to an endless, seeded stream of batches."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate
from random import Random
from typing import NamedTuple

import torch
from torch import Tensor

from nld_dask.base import files
from nld_dask.base.errors import NldError
from nld_dask.parser.bracketing import Bracketing, bracketings
from nld_dask.parser.encoding import MAX_WORDS, Encoded, WordPieces
from nld_dask.parser.training.noise import noisy
from nld_dask.parser.training.restyle import restyle
from nld_dask.syntax.trees import read_treebank

IGNORED = -100
"""The target that torch's losses skip."""

_SUFFIXES = (".mrg", ".ptb", ".tree", ".trees")
_BATCH_PIECES = 360
_POOL = 1500
_MASKED = 0.04
_LONG = 40
_COMMON_CHAIN = 3

_log = logging.getLogger(__name__)


class Batch(NamedTuple):
    """Sentences padded to one length. The first five fields are those of `Encoded`."""

    pieces: Tensor
    shapes: Tensor
    firsts: Tensor
    lasts: Tensor
    endings: Tensor
    piece_counts: Tensor
    word_counts: Tensor
    tags: Tensor
    spans: Tensor
    """A row for each gold span: sentence, start, stop, chain."""


def read_trees(url: str) -> list[Bracketing]:
    """The restyled trees of a file, or of the treebank files anywhere under a folder."""
    filesystem, path = files.locate(url)
    if not files.exists(url):
        raise NldError(f"The treebank {url} does not exist.")
    paths = [path]
    if files.is_folder(url):
        found = (info["name"] for info in files.files_under(url).values())
        paths = [name for name in found if name.lower().endswith(_SUFFIXES)]
    trees = []
    for name in paths:
        try:
            treebank = read_treebank(filesystem.cat_file(name).decode("utf-8-sig"))
        except UnicodeDecodeError:
            raise NldError(f"{name} is not UTF-8 text: save it as UTF-8.") from None
        for problem in treebank.problems:
            if problem.number and "no words" not in problem.reason:
                _log.warning("%s, line %d: left out: %s", name, problem.line, problem.reason)
        short = (tree for tree in bracketings(treebank.forest) if len(tree.words) <= MAX_WORDS)
        trees += [tree for tree in map(restyle, short) if tree]
    if not trees:
        raise NldError(
            f"{url} holds no bracketed trees: give a file of them, or a folder of "
            f"{', '.join(_SUFFIXES)} files."
        )
    return trees


def inventories(trees: Sequence[Bracketing]) -> tuple[list[str], list[tuple[str, ...]]]:
    """The tags, and the chains of labels over one span, that the parser may predict."""
    chains = Counter(chain for tree in trees for chain in tree.chains().values())
    return (
        sorted({tag for tree in trees for tag in tree.tags}),
        sorted(c for c, count in chains.items() if len(c) == 1 or count >= _COMMON_CHAIN),
    )


class ExampleStream:
    """Draws noisy sentences from several treebanks, each in its share."""

    def __init__(
        self,
        treebanks: Sequence[Sequence[Bracketing]],
        shares: Sequence[float],
        vocabulary: WordPieces,
    ) -> None:
        self.vocabulary = vocabulary
        self.trees = [tree for treebank in treebanks for tree in treebank]
        self.tags, self.chains = inventories(self.trees)
        self._tag_ids = {tag: index for index, tag in enumerate(self.tags)}
        self._chain_ids = {chain: index for index, chain in enumerate(self.chains)}
        chances = []
        for treebank, share in zip(treebanks, shares, strict=True):
            worths = [self._worth(tree) for tree in treebank]
            scale = share / sum(worths)
            chances += [worth * scale for worth in worths]
        self._cumulative = list(accumulate(chances))

    def batches(self, random: Random) -> Iterator[Batch]:
        while True:
            drawn = random.choices(self.trees, cum_weights=self._cumulative, k=2 * _POOL)
            trees = [noisy(a, b, random) for a, b in zip(drawn[::2], drawn[1::2], strict=True)]
            pool = [
                (self.vocabulary.encode(t.words), t) for t in trees if len(t.words) <= MAX_WORDS
            ]
            pool.sort(key=lambda example: len(example[0].pieces))
            groups: list[list[tuple[Encoded, Bracketing]]] = [[]]
            for example in pool:
                if len(groups[-1]) * len(example[0].pieces) >= _BATCH_PIECES:
                    groups.append([])
                groups[-1].append(example)
            random.shuffle(groups)
            yield from map(self._batch, groups)

    def _worth(self, tree: Bracketing) -> float:
        """A tree's weight in the draw. Jargon and formulae, of many pieces, weigh little."""
        length = len(tree.words)
        pieces = sum(len(self.vocabulary.word(word).pieces) for word in tree.words)
        return (length / pieces) ** 3 * min(1.0, length / 8, _LONG / length)

    def _batch(self, group: Sequence[tuple[Encoded, Bracketing]]) -> Batch:
        sentences, trees = zip(*group, strict=True)
        pieces, shapes, firsts, lasts, endings = (
            _padded(f, 0) for f in zip(*sentences, strict=True)
        )
        pieces[(torch.rand(pieces.shape) < _MASKED) & (shapes > 0)] = self.vocabulary.unknown
        tags = [[self._tag_ids.get(tag, IGNORED) for tag in tree.tags] for tree in trees]
        spans = [
            (row, start, stop, self._chain_ids.get(chain, IGNORED))
            for row, tree in enumerate(trees)
            for (start, stop), chain in tree.chains().items()
        ]
        return Batch(
            pieces,
            shapes,
            firsts,
            lasts,
            endings,
            torch.tensor([len(sentence.pieces) for sentence in sentences]),
            torch.tensor([len(sentence.firsts) for sentence in sentences]),
            _padded(tags, IGNORED),
            torch.tensor(spans),
        )


def _padded(rows: Sequence[list[int]], padding: int) -> Tensor:
    width = max(map(len, rows))
    return torch.tensor([row + [padding] * (width - len(row)) for row in rows])
