"""What lies behind each finding: the words that fill it, and the prompts that it is from."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import product

import numpy as np
import pyarrow as pa

from nld_dask.analyses.contrast.examples import searched_together, sides_of
from nld_dask.analyses.contrast.ranking import with_columns
from nld_dask.analyses.contrast.rates import Row
from nld_dask.base.arrays import Ints, numbered, offsets_of, positions_in, run_of_each, spaced
from nld_dask.base.errors import NldError
from nld_dask.base.planning import Call, Deferred, reduced
from nld_dask.corpus.partitions import ParsedCorpus, Partition, load_documents
from nld_dask.features.family import Family
from nld_dask.features.matches import Matches
from nld_dask.features.tokens import Tokens

EVIDENCE = pa.schema(
    {
        **dict.fromkeys(("fillers", "dominant_word", "dominant_topic"), pa.string()),
        **dict.fromkeys(("dominant_word_share", "dominant_topic_share"), pa.float64()),
    }
)
_MUCH, _OUT_OF_PROPORTION, _LEAST_USES = 0.25, 2, 5
_FILLERS, _LONGEST_FILLER = 6, 3
_ALWAYS_FILLED = 5
"""Rows of this rank or better get their fillers even if they could be chance."""

_Uses = dict[tuple[str, str, str], Counter[str]]
"""Under `filler` or `topic`, a feature and a label: the uses that have each value."""


def with_evidence(
    call: Call,
    table: Deferred[pa.Table],
    corpus: ParsedCorpus,
    labels: Sequence[str | None],
    family: Family,
    kept: Sequence[str],
) -> Deferred[pa.Table]:
    """The findings with the columns of `EVIDENCE`, from every match in the labelled texts."""
    about = corpus.documents.select(["words"]).append_column("label", pa.array(labels, pa.string()))
    about = about.append_column("topic", corpus.documents["topic"].fill_null(""))
    parts = [
        call(_uses, table, part, about[part.first : part.stop], family, kept)
        for part in corpus.partitions
    ]
    words = about.drop_null().group_by(["label", "topic"], use_threads=False)
    sizes = words.aggregate([("words", "sum")])
    return call(_with_cells, table, reduced(call, _merged, parts), sizes, kept)


def _filled_rows(table: pa.Table) -> dict[int, Row]:
    rows = enumerate(table.to_pylist())
    return {at: row for at, row in rows if row["significant"] or row["rank"] <= _ALWAYS_FILLED}


def _uses(
    table: pa.Table,
    partition: Partition,
    about: pa.Table,
    family: Family,
    kept: Sequence[str],
) -> _Uses:
    documents = load_documents(partition.trees, partition.documents, kept)
    labels, label = numbered(about["label"].fill_null(""))
    topics, topic = numbered(about["topic"])
    text_of, is_compared = run_of_each(documents.starts), about["label"].is_valid().to_numpy()
    is_content = cache(partial(_content_tokens, documents.function_words))
    features = sorted({row["feature"] for row in _filled_rows(table).values()})
    uses: _Uses = defaultdict(Counter)
    for names in searched_together(family, features):
        matches, keys = family.find(documents, names), list(product(names, labels))
        texts = text_of[matches.sentence]
        cell, chosen = matches.feature.astype(int) * len(labels) + label[texts], is_compared[texts]
        tallied = {"filler": _fillers(matches, is_content), "topic": (topics, topic[texts])}
        for kind, (values, value) in tallied.items():
            for at, code, count in _tally(cell[chosen], value[chosen]):
                feature, its_label = keys[at]
                uses[kind, feature, its_label][values[code]] += count
    return dict(uses)


def _tally(cells: Ints, values: Ints) -> Iterator[tuple[int, int, int]]:
    width = values.max(initial=0) + 1
    pairs, counts = np.unique(cells * width + values, return_counts=True)
    return zip((pairs // width).tolist(), (pairs % width).tolist(), counts.tolist(), strict=True)


def _content_tokens(kept: frozenset[str], tokens: Tokens) -> Ints:
    """The places of the content words among some tokens, followed by their end."""
    is_content = np.array([not _is_grammar(word, kept) for word in tokens.names.to_pylist()], bool)
    return np.flatnonzero(np.append(is_content[tokens.symbols], True))


def _fillers(matches: Matches, content_of: Callable[[Tokens], Ints]) -> tuple[list[str], Ints]:
    """The fillers, and each match's: its first content word or, with none, its first few words."""
    try:
        tokens, first, stop = matches.fillers()
    except NldError:  # Such features as character n-grams lie in no whole words.
        return [""], np.zeros(len(matches.sentence), int)
    slots, content = max(len(first) // max(len(matches.sentence), 1), 1), content_of(tokens)
    first, stop = first.reshape(-1, slots), stop.reshape(-1, slots)
    nearest = content[np.searchsorted(content, first)]
    nearest = np.where(nearest < stop, nearest, content[-1]).min(axis=1)
    has_content = nearest < content[-1]
    start = np.where(has_content, nearest, first[:, 0])
    length = np.where(has_content, 1, (stop - first)[:, 0].clip(max=_LONGEST_FILLER))
    code = np.zeros(len(start), np.int64)
    for at in range(_LONGEST_FILLER):
        symbol = tokens.symbols.take(start + at, mode="clip").astype(np.int64) + 1
        code = code * (len(tokens.names) + 1) + symbol * (at < length)
    _, examples, filler = np.unique(code, return_index=True, return_inverse=True)
    words = tokens.names.take(tokens.symbols[positions_in(start[examples], length[examples])])
    return spaced(words, offsets_of(length[examples])).to_pylist(), filler


def _merged(parts: list[_Uses]) -> _Uses:
    merged: _Uses = defaultdict(Counter)
    for part in parts:
        for key, uses in part.items():
            merged[key].update(uses)
    return dict(merged)


def _with_cells(table: pa.Table, uses: _Uses, sizes: pa.Table, kept: Sequence[str]) -> pa.Table:
    words: dict[str, Counter[str]] = defaultdict(Counter)
    for size in sizes.to_pylist():
        words[size["label"]][size["topic"]] = size["words_sum"]

    def total(kind: str, feature: str, labels: set[str]) -> Counter[str]:
        return _total(uses.get((kind, feature, label), Counter()) for label in labels)

    cells = {}
    for at, row in _filled_rows(table).items():
        feature, (more, less) = row["feature"], sides_of(row, set(words))
        fillers, elsewhere = total("filler", feature, more), total("filler", feature, less)
        cells[at] = _of_words(feature, fillers, elsewhere, kept)
        cells[at] |= _of_topics(total("topic", feature, more), _total(map(words.__getitem__, more)))
    return with_columns(table, EVIDENCE, [cells])


def _total(counters: Iterable[Counter[str]]) -> Counter[str]:
    total: Counter[str] = Counter()
    for counter in counters:
        total.update(counter)
    return total


def _of_words(
    feature: str, fillers: Counter[str], elsewhere: Counter[str], kept: Sequence[str]
) -> Row:
    """A function word may be all that a construction has, so it must be out of proportion too."""
    ranked = sorted(((-uses, word) for word, uses in fillers.items() if word))[:_FILLERS]
    cells: Row = {"fillers": ", ".join(f"{word} ({-uses:,})" for uses, word in ranked) or None}
    for word in [
        word for _, word in ranked[:1] if word not in re.findall(r"[\w']+", feature.lower())
    ]:
        share = fillers[word] / fillers.total()
        usual = elsewhere[word] / elsewhere.total() if elsewhere else 1
        if _is_much(fillers[word], share, usual if _is_grammar(word, kept) else 0):
            cells |= {"dominant_word": word, "dominant_word_share": share}
    return cells


def _of_topics(uses: Counter[str], words: Counter[str]) -> Row:
    for topic in sorted(filter(None, uses), key=lambda topic: (-uses[topic], topic))[:1]:
        share = uses[topic] / uses.total()
        if _is_much(uses[topic], share, words[topic] / words.total()):
            return {"dominant_topic": topic, "dominant_topic_share": share}
    return {}


def _is_much(uses: int, share: float, due: float) -> bool:
    """Whether a share is large, and at odds of at least twice those that are due."""
    is_beyond = due < 1 and share * (1 - due) >= _OUT_OF_PROPORTION * due * (1 - share)
    return uses >= _LEAST_USES and share >= _MUCH and is_beyond


def _is_grammar(filler: str, kept: Collection[str]) -> bool:
    return " " in filler or filler in kept or not filler[:1].isalpha()
