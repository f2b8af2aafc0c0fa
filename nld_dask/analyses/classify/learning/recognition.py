"""Verdicts that do not rest on the training texts.

A model is all but sure of a text that it learnt from, whether or not it would be right about
another by that writer. So passages of the training texts are left out of a verdict, and a text that
largely consists of them gets none.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from nld_dask.analyses.classify.learning.model import Model
from nld_dask.analyses.classify.learning.verdicts import IN_TRAINING, Question, declined, predict
from nld_dask.base.arrays import (
    Flags,
    Ints,
    as_column,
    as_strings,
    interned,
    offsets_of,
    run_of_each,
)
from nld_dask.base.scripts import count_words
from nld_dask.features.family import ParsedDocuments

TRAINING_WORDS = "training_words"

_MOST_WORDS_LEFT_OUT = 5_000
"""More is no quotation, but a book of which the model was trained on only the opening."""


def recognised(model: Model, sentences: Sequence[str], starts: Ints) -> Flags:
    """Whether the model knows each sentence of some whole texts from its training texts."""
    if model.fingerprints is None:
        return np.zeros(len(sentences), bool)
    return model.fingerprints.find(sentences, starts)


def judge(
    model: Model,
    pieces: ParsedDocuments,
    is_known: Flags,
    text_ids: Sequence[str] | pa.Array,
    question: Question,
) -> pa.Table:
    """A verdict for each text, from its pieces without the sentences that `is_known` marks.

    A text that is declined for having too many of them is scored whole.
    """
    ids, words = as_strings(text_ids), word_counts(pieces.by_sentence())
    text_of_piece, names = interned(ids)
    text = text_of_piece[run_of_each(pieces.starts)]
    total = np.bincount(text, words, len(names))
    known = np.bincount(text, words * is_known, len(names)).astype(np.int64)
    is_declined = np.bincount(text, is_known, len(names)) > 0
    is_declined &= known >= np.minimum(total / 2, _MOST_WORDS_LEFT_OUT)

    is_left_out = is_known & ~is_declined[text]
    rest, kept = without_sentences(pieces, is_left_out)
    lengths = np.diff(offsets_of(words[~is_left_out])[rest.starts])
    table = predict(model, model.count(rest), ids.take(kept), lengths, **question._asdict())
    table = declined(table, as_column(is_declined), IN_TRAINING)
    is_unchecked = np.full(len(known), model.fingerprints is None)
    return table.append_column(TRAINING_WORDS, pa.array(known, mask=is_unchecked))


def is_trimmed(verdict: Mapping[str, Any]) -> bool:
    """Whether a verdict was reached without some of its text."""
    return bool(verdict.get(TRAINING_WORDS)) and verdict["reason"] != IN_TRAINING


def without_sentences(pieces: ParsedDocuments, is_left_out: Flags) -> tuple[ParsedDocuments, Ints]:
    """What remains of some pieces, and the indices of those of which anything does."""
    if not is_left_out.any():
        return pieces, np.arange(len(pieces))
    sizes = np.bincount(run_of_each(pieces.starts)[~is_left_out], minlength=len(pieces))
    kept = np.flatnonzero((sizes > 0) | (np.diff(pieces.starts) == 0))
    sentences = pieces.by_sentence().take(np.flatnonzero(~is_left_out))
    return replace(sentences, starts=offsets_of(sizes[kept])), kept


def word_counts(documents: ParsedDocuments) -> Ints:
    """The words of each, counted as in training, since the model's least length rests on that."""
    ends = offsets_of(list(map(count_words, documents.texts)))
    return np.diff(ends[documents.starts])
