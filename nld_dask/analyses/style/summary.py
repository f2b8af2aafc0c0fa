"""The tables of `nld style`: by sentence, by document and by label, and each label's markers."""

from collections.abc import Iterable, Sequence
from typing import Annotated, Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import PositiveInt
from scipy.sparse import csr_array

from nld_dask.analyses.style.markers import Marker, markers
from nld_dask.analyses.style.measure import Measures, combine, rule_offsets, run_starts
from nld_dask.analyses.style.statistics import (
    Blocks,
    Estimate,
    blocks_of,
    label_means,
    label_ratios,
    run_sums,
    variation,
)
from nld_dask.base.arrays import Flags, Floats, Ints, Strings, as_strings, interned_in_order
from nld_dask.base.errors import NldError
from nld_dask.base.names import natural_key
from nld_dask.base.settings import Option, Settings
from nld_dask.syntax.measures.complexity import INDICES, UNITS, complexity_table
from nld_dask.syntax.measures.dependencies import ARCS, OVER_ARCS, TREE_DEPTH
from nld_dask.syntax.measures.dialogue import VOICES
from nld_dask.syntax.measures.sentences import TYPES_I, TYPES_II
from nld_dask.syntax.measures.topology import TOPOLOGY
from nld_dask.syntax.measures.traversal import Occurrences


class DocumentOrder(NamedTuple):
    """A corpus's documents in the order of the style tables: by label, then group, then id.

    Labels are in natural order, so that chapter 10 follows chapter 9.
    """

    documents: pa.Table
    """The columns `document`, `label` (null where there is none), `group`, `topic` and `level`."""
    group_starts: Ints
    """The first document of each group of each label, followed by the number of documents."""
    label_starts: Ints
    labels: Strings
    """The labels, followed by the ids of the unlabelled documents, which stand for themselves."""
    labelled: int
    """How many of `labels` are real ones."""

    @property
    def compared(self) -> int:
        """How many of `labels`, from the first, are set against one another.

        Unlabelled texts take part only if there are under two real labels. Otherwise a disputed
        text would be contrasted with its own author.
        """
        return self.labelled if self.labelled > 1 else len(self.labels)


def _ordered(documents: pa.Table) -> DocumentOrder:
    """Order a table with the column `id`, and perhaps `label` and `group`, which may have gaps."""
    ids = as_strings(documents["id"])
    label, group = _optional(documents, "label"), pc.coalesce(_optional(documents, "group"), ids)
    names = pc.coalesce(label, ids)
    places = pc.index_in(names, as_strings(sorted(set(names.to_pylist()), key=natural_key)))
    keys = pa.table({"unlabelled": label.is_null(), "name": places, "group": group, "id": ids})
    order = pc.sort_indices(keys, [(key, "ascending") for key in keys.column_names])
    known = {name: documents[name] for name in ("topic", "level") if name in documents.column_names}
    table = pa.table({"document": ids, "label": label, "group": group, **known}).take(order)

    with_label = len(ids) - label.null_count
    label_starts = np.union1d(run_starts(names.take(order)), [with_label])
    labels = names.take(order).take(label_starts[:-1])
    labelled = int(np.searchsorted(label_starts, with_label))
    group_starts = np.union1d(run_starts(group.take(order)), label_starts)
    return DocumentOrder(table, group_starts, label_starts, labels, labelled)


def _optional(documents: pa.Table, name: str) -> Strings:
    if name not in documents.column_names:
        return pa.nulls(len(documents), pa.large_string())
    column = as_strings(documents[name])
    return pc.if_else(pc.equal(column, ""), None, column)


ALL_VOICES = "all"
LEAST_QUOTING = 0.05
"""From this share of sentences with quoted words in any label, narration is also measured alone."""
# One SVM is trained for each label on all the text, so the time grows with labels times text.
MOST_LABELS_FOR_MARKERS = 200


class StyleSettings(Settings):
    """A job's `[style]` table."""

    dialogue_apart: Annotated[
        bool, Option("Measure narration, dialogue and sentences that mix them separately.")
    ] = False
    top: Annotated[
        PositiveInt, Option("Outlines and rules to list for each label; 10 by default.")
    ] = 10
    sample_sentences: Annotated[
        PositiveInt | None,
        Option("Measure variation on N sentences; by default the smallest label's."),
    ] = None


class StyleTables(NamedTuple):
    """The tables that outputs.toml describes."""

    sentences: pa.Table
    documents: pa.Table
    labels: pa.Table
    outlines: pa.Table
    rules: pa.Table
    complexity: pa.Table
    narration: pa.Table
    """Each label's means in narration alone. It has no columns unless it would add something."""
    notes: pa.Table
    """What was left out or left empty, and why, in the column `note`."""


class _VoiceSentences(NamedTuple):
    """The sentences of one voice, in the tables' order."""

    name: str
    sentences: pa.Table
    starts: Ints
    """Where each document starts."""
    groups: Blocks
    values: dict[str, Floats | Flags]
    units: dict[str, Ints]
    over_arcs: dict[str, Floats]
    """For dependency trees, each sentence's sums over its arcs."""


def summarise(
    parts: Sequence[Measures], documents: pa.Table, settings: StyleSettings
) -> StyleTables:
    """The tables for a corpus, from its measured parts and its documents' `id`, `label`, `group`.

    A document with no label stands for itself, and one with no group is a group of one.
    """
    if not any(len(part.sentences) for part in parts):
        raise NldError("the corpus has no sentences to measure")
    ordered = _ordered(documents)
    sentences, rules = combine(parts)
    sentences = _in_order(sentences, ordered)
    rule_names = as_strings(rules["rule"])
    notes: list[str] = []
    tables = []
    for name in VOICES if settings.dialogue_apart else [ALL_VOICES]:
        voice = _voice(name, sentences, ordered)
        counts = _rule_counts(voice.sentences, rule_names)
        by_label, sample_notes = _by_label(voice, counts, ordered, settings.sample_sentences)
        by_marker = _by_marker(voice, counts, ordered, rule_names, settings.top)
        tables.append(
            (_by_document(voice, ordered), by_label, *by_marker, _complexity(voice, ordered))
        )
        if empty := np.count_nonzero(np.diff(voice.starts) == 0):
            sample_notes.insert(0, f"Documents with no sentence, and so no measures: {empty}.")
        notes += [note if name == ALL_VOICES else f"({name}) {note}" for note in sample_notes]
    stacked = [pa.concat_tables(kind) for kind in zip(*tables, strict=True)]
    remarks = pa.table({"note": as_strings(notes + _marker_notes(ordered))})
    narration = pa.table({}) if settings.dialogue_apart else _narration(sentences, ordered)
    sentences = sentences.drop_columns(["rules", "row"])
    return StyleTables._make([sentences, *stacked, narration, remarks])


def _narration(sentences: pa.Table, ordered: DocumentOrder) -> pa.Table:
    """The labels' means in narration, if any quotes: speech tags would pass for a habit."""
    whole = _voice(ALL_VOICES, sentences, ordered)
    starts = whole.groups.label_starts
    quoting = run_sums(whole.values["quoting"], starts) / np.maximum(np.diff(starts), 1)
    if quoting[: ordered.compared].max() < LEAST_QUOTING:
        return pa.table({})
    voice = _voice("narration", sentences, ordered)
    blocks = blocks_of(voice.groups, voice.starts)
    means = _sentence_means(voice, blocks) | _arc_means(voice, blocks)
    return pa.table(_about_labels(voice, ordered) | means)


def _in_order(sentences: pa.Table, ordered: DocumentOrder) -> pa.Table:
    """Sentences in the tables' order, numbered, with their documents' details and tidy text."""
    row = pc.index_in(sentences["document"], as_strings(ordered.documents["document"]))
    order = np.argsort(row.to_numpy(), kind="stable")
    sentences, row = sentences.take(order), row.to_numpy()[order]
    details = ordered.documents.take(row)
    columns = {name: details[name] for name in details.column_names}
    columns["sentence"] = np.arange(1, len(row) + 1) - np.searchsorted(row, row)
    columns |= {name: sentences[name] for name in sentences.column_names}
    columns["text"] = pc.utf8_trim_whitespace(pc.replace_substring(sentences["text"], "\n", " "))
    return pa.table(columns | {"row": row})


def _voice(name: str, sentences: pa.Table, ordered: DocumentOrder) -> _VoiceSentences:
    if name != ALL_VOICES:
        sentences = sentences.filter(pc.equal(sentences["voice"], name))
    starts = np.searchsorted(sentences["row"].to_numpy(), np.arange(len(ordered.documents) + 1))
    group_starts = np.unique(starts[ordered.group_starts])
    groups = Blocks(group_starts, np.searchsorted(group_starts, starts[ordered.label_starts]))
    values = {
        "length": sentences["length"].to_numpy().astype(np.float64),
        "quoting": pc.not_equal(sentences["voice"], "narration").to_numpy(),
    }

    def columns(names: Iterable[str]) -> dict[str, Any]:
        """Those that were measured: not every measure applies to every corpus."""
        return {
            name: sentences[name].to_numpy() for name in names if name in sentences.schema.names
        }

    for column, kinds in (("type_i", TYPES_I), ("type_ii", TYPES_II)):
        if column in sentences.schema.names:
            values |= {kind: pc.equal(sentences[column], kind).to_numpy() for kind in kinds[:-1]}
    values |= columns([*TOPOLOGY, TREE_DEPTH])
    over_arcs = {name: row * sentences[ARCS].to_numpy() for name, row in columns(OVER_ARCS).items()}
    return _VoiceSentences(name, sentences, starts, groups, values, columns(UNITS), over_arcs)


def _rule_counts(sentences: pa.Table, rule_names: Strings) -> csr_array:
    offsets = rule_offsets(sentences)
    rules = Occurrences(rule_names, pc.list_flatten(sentences["rules"]).to_numpy(), offsets)
    return rules.counts(np.arange(len(offsets)))


def _by_document(voice: _VoiceSentences, ordered: DocumentOrder) -> pa.Table:
    sizes = np.diff(voice.starts)
    columns = {name: ordered.documents[name] for name in ordered.documents.column_names}
    columns |= {"voice": _repeated(voice.name, len(sizes)), "sentences": sizes}
    for name, values in voice.values.items():
        means = run_sums(values, voice.starts) / np.maximum(sizes, 1)
        columns[name] = pa.array(means, mask=sizes == 0)
    for name, sums in voice.over_arcs.items():
        arcs = run_sums(voice.sentences[ARCS].to_numpy(), voice.starts)
        columns[name] = pa.array(run_sums(sums, voice.starts) / np.maximum(arcs, 1), mask=arcs == 0)
    return pa.table(columns)


def _complexity(voice: _VoiceSentences, ordered: DocumentOrder) -> pa.Table:
    if not voice.units:
        return pa.table({})
    about = ordered.documents.rename_columns({"document": "id"})
    about = about.append_column("voice", _repeated(voice.name, len(about)))
    return complexity_table(about, voice.units, voice.starts)


def _by_label(
    voice: _VoiceSentences, rules: csr_array, ordered: DocumentOrder, sample: int | None
) -> tuple[pa.Table, list[str]]:
    blocks, sizes = blocks_of(voice.groups, voice.starts), np.diff(voice.groups.label_starts)
    sample = sample or _common_size(sizes[: ordered.compared])
    columns = _about_labels(voice, ordered) | _sentence_means(voice, blocks)
    columns["sample_sentences"] = np.full(len(sizes), sample)
    for name, estimate in variation(rules, blocks, sample)._asdict().items():
        columns |= _with_interval(name, estimate)
    columns |= _arc_means(voice, blocks)
    for name, (unit, per) in INDICES.items() if voice.units else ():
        ratios = label_ratios(voice.units[unit], voice.units[per], voice.starts, blocks)
        columns |= _with_interval(name, ratios)
    notes = []
    if short := np.count_nonzero(sizes < sample):
        notes.append(f"Labels with under {sample} sentences, and so no variation: {short}.")
    if single := np.count_nonzero(sizes == 1):
        notes.append(f"Labels with one sentence, and so no intervals: {single}.")
    return pa.table(columns), notes


def _about_labels(voice: _VoiceSentences, ordered: DocumentOrder) -> dict[str, Any]:
    groups = np.diff(voice.groups.of_label)
    texts = run_sums(np.diff(voice.starts) > 0, ordered.label_starts).astype(np.int64)
    interval_over = np.select([groups > 1, texts > 1], ["groups", "texts"], "passages")
    return {
        "label": ordered.labels,
        "labelled": np.arange(len(groups)) < ordered.labelled,
        "voice": _repeated(voice.name, len(groups)),
        "documents": texts,
        "groups": groups,
        "sentences": np.diff(voice.groups.label_starts),
        "interval_over": as_strings(interval_over.tolist()),
    }


def _sentence_means(voice: _VoiceSentences, blocks: Blocks) -> dict[str, pa.Array]:
    columns: dict[str, pa.Array] = {}
    for name, values in voice.values.items():
        columns |= _with_interval(name, label_means(values, voice.starts, blocks))
    return columns


def _arc_means(voice: _VoiceSentences, blocks: Blocks) -> dict[str, pa.Array]:
    columns: dict[str, pa.Array] = {}
    for name, sums in voice.over_arcs.items():
        arcs = voice.sentences[ARCS].to_numpy()
        value, low, high = label_ratios(sums, arcs, voice.starts, blocks)
        high = high if name.startswith("dependency") else np.minimum(high, 1)
        columns |= _with_interval(name, Estimate(value, low, high))
    return columns


def _common_size(sizes: Ints) -> int:
    """The size of the smallest label, ignoring any that is under a tenth of the median."""
    sizes = sizes[sizes > 0]
    return int(sizes[sizes >= np.median(sizes) / 10].min()) if len(sizes) else 1


def _with_interval(name: str, estimate: Estimate) -> dict[str, pa.Array]:
    names = name, f"{name}_low", f"{name}_high"
    arrays = (pa.array(values, mask=~np.isfinite(values)) for values in estimate)
    return dict(zip(names, arrays, strict=True))


def _by_marker(
    voice: _VoiceSentences, rules: csr_array, ordered: DocumentOrder, rule_names: Strings, top: int
) -> tuple[pa.Table, pa.Table]:
    outline, outline_names = interned_in_order(as_strings(voice.sentences["outline"]))
    each = np.arange(len(outline) + 1)
    outlines = Occurrences(outline_names, outline, each).counts(each)

    # The compared labels come first, so theirs are the first documents, groups and sentences.
    labels = ordered.compared if ordered.compared <= MOST_LABELS_FOR_MARKERS else 0
    documents = voice.starts[: ordered.label_starts[labels] + 1]
    of_label = voice.groups.of_label[: labels + 1]
    groups = Blocks(voice.groups.starts[: of_label[-1] + 1], of_label)
    lengths = voice.sentences["length"].to_numpy()

    def table(kind: str, names: Strings, counts: csr_array) -> pa.Table:
        found = markers(counts[: documents[-1]], lengths, documents, groups, top)
        field = {
            name: np.array([marker[index] for marker in found], annotation)
            for index, (name, annotation) in enumerate(Marker.__annotations__.items())
        }
        examples, q_values = voice.sentences.take(field.pop("example")), field.pop("q_value")
        return pa.table(
            {
                "label": ordered.labels.take(field.pop("label")),
                "voice": _repeated(voice.name, len(found)),
                "rank": field.pop("rank"),
                kind: names.take(field.pop("feature")),
                **field,
                "q_value": pa.array(q_values, mask=np.isnan(q_values)),
                "example": examples["text"],
                "document": examples["document"],
                "sentence": examples["sentence"],
            }
        )

    return table("outline", outline_names, outlines), table("rule", rule_names, rules)


def _marker_notes(ordered: DocumentOrder) -> list[str]:
    if not 2 <= ordered.compared <= MOST_LABELS_FOR_MARKERS:
        return [
            f"No outlines or rules are listed: that takes 2 to {MOST_LABELS_FOR_MARKERS} labels"
            f" or unlabelled texts, and there are {ordered.compared}."
        ]
    if others := len(ordered.labels) - ordered.compared:
        return [f"Unlabelled texts, measured but with no outlines or rules listed: {others}."]
    return []


def _repeated(text: str, count: int) -> Strings:
    return pa.repeat(as_strings([text])[0], count)
