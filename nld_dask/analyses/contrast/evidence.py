"""What lies behind each finding: an example, the words that fill it, and the prompts it is from."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import product
from zlib import crc32

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nld_dask.analyses.contrast.ranking import features_found, with_columns
from nld_dask.analyses.contrast.rates import Row
from nld_dask.analyses.contrast.trends import ONE_STEP
from nld_dask.base.arrays import Ints, numbered, offsets_of, positions_in, run_of_each
from nld_dask.base.errors import NldError
from nld_dask.base.planning import Call, Deferred, reduced
from nld_dask.corpus.partitions import ParsedCorpus, Partition
from nld_dask.corpus.subcorpus import load_subcorpus
from nld_dask.features.family import Family, ParsedDocuments
from nld_dask.features.finding.queries import read_query
from nld_dask.features.matches import Matches
from nld_dask.features.tokens import Tokens

EVIDENCE = pa.schema(
    {
        **dict.fromkeys(("example", "example_id"), pa.string()),
        "example_sentence": pa.int64(),
        **dict.fromkeys(("fillers", "dominant_word", "dominant_topic"), pa.string()),
        **dict.fromkeys(("dominant_word_share", "dominant_topic_share"), pa.float64()),
    }
)
_SHOWN = EVIDENCE.append(pa.field("excerpt", pa.list_(pa.string())))
_MUCH, _OUT_OF_PROPORTION, _LEAST_USES = 0.25, 2, 5
_FILLERS, _LONGEST_FILLER, _EXAMPLE_LENGTH, _LONGEST_PART = 6, 3, 90, 200
_ALWAYS_FILLED = 5
"""Rows of this rank or better get their fillers even if they could be chance."""


@dataclass
class _Uses:
    """The uses of one feature in one label's texts."""

    fillers: Counter[str] = field(default_factory=Counter)
    topics: Counter[str | None] = field(default_factory=Counter)
    example: tuple[float, str, int, list[str]] | None = None
    """How awkward it is, its text's id, its number, and what is before, in and after the match."""

    def add(self, other: "_Uses") -> None:
        self.fillers.update(other.fillers)
        self.topics.update(other.topics)
        self.example = min(filter(None, (self.example, other.example)), default=None)


_ByLabel = dict[tuple[str, str], _Uses]


def plan_evidence(
    call: Call,
    table: Deferred[pa.Table],
    corpus: ParsedCorpus,
    labels: Sequence[str | None],
    family: Family,
    kept: Sequence[str],
    one_by_one: bool,
) -> Deferred[pa.Table]:
    """The findings with the columns of `EVIDENCE`, from every match in the labelled texts."""
    about = corpus.documents.select(["text_id", "topic", "words"])
    about = about.append_column("label", pa.array(labels, pa.string()))
    parts = [
        call(_uses, table, part, about[part.first : part.stop], family, kept, one_by_one)
        for part in corpus.partitions
    ]
    words = about.group_by(["label", "topic"], use_threads=False).aggregate([("words", "sum")])
    return call(_with_evidence, table, reduced(call, _merged, parts), words, kept)


def _uses(
    table: pa.Table,
    partition: Partition,
    about: pa.Table,
    family: Family,
    kept: Sequence[str],
    one_by_one: bool,
) -> _ByLabel:
    documents, _, numbers, _ = load_subcorpus(partition, about, kept)
    (labels, label), (topics, topic) = (
        numbered(about[name].fill_null("")) for name in ("label", "topic")
    )
    text_of, is_compared = run_of_each(documents.starts), about["label"].is_valid().to_numpy()
    awkward = np.array(
        [abs(len(text) - _EXAMPLE_LENGTH) + 50 * text.isupper() for text in documents.texts]
    )
    uses: _ByLabel = defaultdict(_Uses)
    is_content = cache(partial(_content_tokens, documents.function_words))
    for names, matches in _matches(table, documents, family, one_by_one):
        texts = text_of[matches.sentence]
        cell = matches.feature.astype(np.int64) * len(labels) + label[texts]
        keys, chosen = list(product(names, labels)), np.flatnonzero(is_compared[texts])
        words, filler = _fillers(matches, is_content)
        for at, word, count in _tally(cell[chosen], filler[chosen]):
            uses[keys[at]].fillers[words[word]] += count
        for at, prompt, count in _tally(cell[chosen], topic[texts[chosen]]):
            uses[keys[at]].topics[topics[prompt] or None] += count
        # Ties are broken differently for each feature, or a few sentences would show them all.
        salts = np.array([crc32(name.encode()) % 997 + 1 for name in names])
        cost = (
            awkward[matches.sentence] // 20
            + matches.sentence * salts[matches.feature] * 0.618034 % 1
        )
        chosen = chosen[np.argsort(cost[chosen], kind="stable")]
        for match in chosen[np.unique(cell[chosen], return_index=True)[1]].tolist():
            excerpt, sentence = (
                matches.excerpt(match).clipped(_LONGEST_PART),
                matches.sentence[match],
            )
            place = about["text_id"][texts[match]].as_py(), numbers[sentence]
            parts = [excerpt.before, excerpt.matched, excerpt.after]
            uses[keys[cell[match]]].example = cost[match], *place, parts
    return dict(uses)


def _matches(
    table: pa.Table, documents: ParsedDocuments, family: Family, one_by_one: bool
) -> Iterator[tuple[list[str], Matches]]:
    """The listed features' matches. A search for one fragment is quickest to give its fillers."""
    names = features_found(table).to_pylist()
    for batch in [[name] for name in names] if one_by_one or family.names_fragments else [names]:
        if family.names_fragments:
            query = read_query(batch[0], {"": family}, documents.function_words, family="")
            yield batch, query.find(documents)
        elif batch:
            yield batch, family.find(documents, batch)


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
    words = pc.binary_join(
        pa.LargeListArray.from_arrays(
            offsets_of(length[examples]),
            tokens.names.take(tokens.symbols[positions_in(start[examples], length[examples])]),
        ),
        pa.scalar(" ", tokens.names.type),
    )
    return words.to_pylist(), filler


def _merged(parts: list[_ByLabel]) -> _ByLabel:
    merged: _ByLabel = defaultdict(_Uses)
    for part in parts:
        for key, uses in part.items():
            merged[key].add(uses)
    return dict(merged)


def _sides(row: Row, labels: set[str]) -> tuple[set[str], set[str]]:
    """The labels on the side that uses a feature more, and those on the other."""
    if row["against"] == ONE_STEP:
        return labels, set()
    first = {row["label"]} & labels or labels - {row["against"]}
    second = {row["against"]} & labels or labels - first
    return (first, second) if row["direction"] == "over" else (second, first)


def _with_evidence(
    table: pa.Table, uses: _ByLabel, words: pa.Table, kept: Sequence[str]
) -> pa.Table:
    strata, cells = [row for row in words.to_pylist() if row["label"] is not None], {}
    labels = {stratum["label"] for stratum in strata}
    for number, row in enumerate(table.to_pylist()):
        more, less = _sides(row, labels)
        sides = [
            [uses[key] for label in side if (key := (row["feature"], label)) in uses]
            for side in (more, less)
        ]
        if not sides[0]:
            continue
        _, text, sentence, (before, match, after) = min(
            filter(None, (part.example for part in sides[0]))
        )
        cells[number] = {
            "example": f"{before}[{match}]{after}" if match else before,
            "example_id": text,
            "example_sentence": sentence,
            "excerpt": [before, match, after],
        }
        if row["significant"] or row["rank"] <= _ALWAYS_FILLED:
            used, elsewhere, topics = _Uses(), _Uses(), Counter[str | None]()
            for total, parts in zip((used, elsewhere), sides, strict=True):
                for part in parts:
                    total.add(part)
            for stratum in strata:
                topics[stratum["topic"]] += stratum["words_sum"] * (stratum["label"] in more)
            cells[number] |= _of_words(row["feature"], used.fillers, elsewhere.fillers, kept)
            cells[number] |= _of_topics(used.topics, topics)
    return with_columns(table, _SHOWN, [cells])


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


def _of_topics(uses: Counter[str | None], words: Counter[str | None]) -> Row:
    for topic in sorted(filter(None, uses), key=lambda topic: (-uses[topic], topic))[:1]:
        share = uses[topic] / uses.total()
        if _is_much(uses[topic], share, words[topic] / words.total()):
            return {"dominant_topic": topic, "dominant_topic_share": share}
    return {}


def _is_much(uses: int, share: float, due: float) -> bool:
    """Whether a share is large, and at odds of at least twice those that are due."""
    is_beyond = due < 1 and share * (1 - due) >= _OUT_OF_PROPORTION * due * (1 - share)
    return uses >= _LEAST_USES and share >= _MUCH and is_beyond


def _is_grammar(filler: str, kept: Sequence[str] | frozenset[str]) -> bool:
    return " " in filler or filler in kept or not filler[:1].isalpha()
