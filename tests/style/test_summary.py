import random
import re

import pyarrow as pa
import pytest

from nld_dask.analyses.style.measure import measure
from nld_dask.analyses.style.summary import MOST_LABELS_FOR_MARKERS, StyleSettings, summarise
from nld_dask.base.errors import NldError
from nld_dask.base.files import read_table, write_table
from nld_dask.engine.storage.exports import csv_bytes
from nld_dask.syntax.measures.complexity import INDICES, UNITS
from nld_dask.syntax.needs import CorpusTraits
from nld_dask.syntax.trees import from_brackets
from tests.random_trees import flat, random_tree

pytestmark = pytest.mark.filterwarnings("error")

CLAUSE = "(S (NP (PRP I)) (VP (VBD came)))"
SIMPLE = CLAUSE, "I came. "
PERIODIC = f"(S (SBAR (IN If) {CLAUSE}) (NP (PRP I)) (VP (VBD saw)))", "If I came I saw.\n"
COMPOUND = f"(S {CLAUSE} (CC and) {CLAUSE})", "I came and I came. "
SAID = f"(S {CLAUSE} (NP (PRP he)) (VP (VBD said)))", '"I came," he said. '
YES = "(UH Yes)", '"Yes." '
BOOKS = {
    ("a1", "Ash"): [SIMPLE, PERIODIC, PERIODIC, SAID],
    ("a2", "Ash"): [PERIODIC, SIMPLE, SAID, SAID],
    ("b1", "Birch"): [COMPOUND, SIMPLE, YES, YES, YES],
    ("b2", "Birch"): [COMPOUND, COMPOUND, SIMPLE],
}


def measured(books):
    rows = [(*sentence, book[0]) for book, sentences in books.items() for sentence in sentences]
    forest = from_brackets([f"(ROOT {row[0]})" for row in rows])
    return measure(forest, [row[1] for row in rows], [row[2] for row in rows], CorpusTraits())


def details(books):
    return pa.Table.from_pylist(
        [dict(zip(["id", "label", "group"], key, strict=False)) for key in books]
    )


def tables_of(books, **settings):
    return summarise([measured(books)], details(books), StyleSettings(**settings))


def columns(table, *names):
    return list(zip(*(table[name].to_pylist() for name in names), strict=True))


def test_sentences():
    rows = columns(tables_of(BOOKS).sentences, "document", "sentence", "type_i", "length", "text")
    assert len(rows) == 16
    assert rows[3:5] == [
        ("a1", 4, "compound", 4, '"I came," he said.'),
        ("a2", 1, "complex", 5, "If I came I saw."),
    ]


def besides_complexity(table):
    """L2SCA's columns keep their usual names, and are empty for trees with no ROOT."""
    return [name for name in table.column_names if name.split("_")[0] not in UNITS | INDICES]


def test_documents_and_labels():
    tables = tables_of(BOOKS)
    assert columns(tables.documents, "document", "sentences", "simple", "quoting") == [
        ("a1", 4, 1 / 4, 1 / 4),
        ("a2", 4, 1 / 4, 2 / 4),
        ("b1", 5, 1 / 5, 3 / 5),
        ("b2", 3, 1 / 3, 0),
    ]
    assert columns(tables.labels, "label", "groups", "complex", "distinct_rules", "coverage") == [
        ("Ash", 2, 3 / 8, 6, 6 / 7),
        ("Birch", 2, 0, 4, 4 / 7),
    ]
    for table in tables:
        assert not any(table[name].null_count for name in besides_complexity(table))
    assert len(tables.notes) == 0


def test_every_mean_of_a_label_is_the_mean_of_its_texts():
    tables = tables_of(BOOKS | {("b3", "Birch"): [PERIODIC] * 40})
    labels = tables.labels.to_pandas().set_index("label")
    for table, names in (tables.documents, ["length", "compound"]), (tables.complexity, INDICES):
        means = table.to_pandas().groupby("label")[list(names)].mean()
        assert labels[list(names)].to_numpy() == pytest.approx(means.to_numpy())


def test_markers_leave_out_what_only_one_book_has():
    tables = tables_of(BOOKS)
    names = "label", "outline", "occurrences", "rate", "rate_elsewhere", "example"
    assert sorted(columns(tables.outlines, *names)) == [
        ("Ash", "S NP VP", 3, 3 / 8, 0, '"I came," he said.'),
        ("Ash", "SBAR NP VP", 3, 3 / 8, 0, "If I came I saw."),
        ("Birch", "NP VP", 2, pytest.approx((1 / 5 + 1 / 3) / 2), pytest.approx(1 / 4), "I came."),
        ("Birch", "S CC S", 3, pytest.approx((1 / 5 + 2 / 3) / 2), 0, "I came and I came."),
    ]
    best = columns(tables_of(BOOKS, top=1).rules, "label", "rule", "document", "sentence")
    assert best[1:] == [("Birch", "(S (S ) (CC ) (S ))", "b1", 1)]


def test_dialogue_apart():
    tables = tables_of(BOOKS, dialogue_apart=True)
    assert columns(tables.labels, "voice", "label", "sentences", "compound") == [
        ("narration", "Ash", 5, 0),
        ("narration", "Birch", 5, pytest.approx((1 / 2 + 2 / 3) / 2)),
        ("dialogue", "Ash", 0, None),
        ("dialogue", "Birch", 3, 0),
        ("mixed", "Ash", 3, 1),
        ("mixed", "Birch", 0, None),
    ]
    assert "(dialogue) Documents with no sentence, and so no measures: 3." in str(
        tables.notes["note"]
    )


def test_a_voice_that_nobody_uses():
    tables = tables_of({("a", "A"): [SIMPLE], ("b", "B"): [COMPOUND]}, dialogue_apart=True)
    assert tables.labels["sentences"].to_pylist() == [1, 1, 0, 0, 0, 0]


def test_documents_of_one_group_count_once():
    books = {(*key, key[1]): sentences for key, sentences in BOOKS.items()}
    labels = tables_of(books).labels
    assert columns(labels, "documents", "groups", "interval_over") == [(2, 1, "texts")] * 2


def test_unlabelled_texts_stand_for_themselves():
    tables = tables_of({key[:1]: sentences for key, sentences in BOOKS.items()})
    assert columns(tables.labels, "label", "labelled") == [(key[0], False) for key in BOOKS]
    assert ("b1", 1, "UH") in columns(tables.outlines, "label", "rank", "outline")


def test_a_disputed_text_is_measured_but_changes_no_marker():
    tables = tables_of(BOOKS | {("Birch", None): [SIMPLE], ("c", ""): [COMPOUND]})
    assert columns(tables.labels, "label", "labelled", "simple", "coverage")[1:] == [
        ("Birch", True, pytest.approx((1 / 5 + 1 / 3) / 2), 4 / 7),
        ("Birch", False, 1, None),
        ("c", False, 0, None),
    ]
    assert tables.outlines.equals(tables_of(BOOKS).outlines)
    assert tables.notes["note"].to_pylist() == [
        "Labels with under 8 sentences, and so no variation: 2.",
        "Labels with one sentence, and so no intervals: 2.",
        "Unlabelled texts, measured but with no outlines or rules listed: 2.",
    ]


def test_a_tiny_label_does_not_shrink_the_sample():
    books = {("a", "A"): [SIMPLE] * 30, ("b", "B"): [COMPOUND] * 40, ("c", "C"): [SIMPLE]}
    assert tables_of(books).labels["sample_sentences"].to_pylist() == [30] * 3
    assert tables_of(books, sample_sentences=35).labels["distinct_rules"].to_pylist() == [
        None,
        4,
        None,
    ]


@pytest.mark.parametrize(
    "books",
    [
        {("a",): [YES]},
        {("a", "A"): [YES], ("b", "B"): [YES, YES]},
        {("a", "A"): [YES], ("b", "B"): [SIMPLE], ("c", "C"): [COMPOUND], ("d", "C"): []},
    ],
)
def test_the_least_of_texts_give_values_or_gaps(books):
    tables = tables_of(books)
    assert len(tables.documents) == len(books)
    assert tables.labels["leaf_height"][0].as_py() == 1
    for table in tables:
        assert not re.search(rb"\b(nan|inf)\b", csv_bytes(table))
        assert all(re.fullmatch("[a-z][a-z_]*", name) for name in besides_complexity(table))


def test_too_many_texts_for_markers_are_still_measured():
    books = {(str(number),): [SIMPLE] for number in range(MOST_LABELS_FOR_MARKERS + 1)}
    tables = tables_of(books)
    assert (len(tables.labels), len(tables.rules)) == (len(books), 0)
    assert "and there are 201" in tables.notes["note"][-1].as_py()


def test_no_sentences():
    with pytest.raises(NldError, match="no sentences"):
        tables_of({("a", "A"): []})


def test_partitions_their_order_and_storage_change_nothing(tmp_path):
    rng = random.Random(0)
    books = {
        (f"d{number}", f"L{number % 3}", f"g{number % 9}"): [
            (flat(random_tree(rng, labels=["S", "VP", "SBAR"])[0]), rng.choice(["a ", '"b" ']))
            for _ in range(rng.randrange(120))
        ]
        for number in range(18)
    }
    keys = rng.sample(list(books), len(books))
    parts = []
    for chosen in keys[:1], [], keys[1:7], keys[7:]:
        part = measured({key: books[key] for key in chosen})
        for name, table in part._asdict().items():
            write_table(str(tmp_path / name), table)
        parts.append(part._make(read_table(str(tmp_path / name)) for name in part._fields))
    split = summarise(parts, details(keys), StyleSettings(dialogue_apart=True))
    assert list(map(csv_bytes, split)) == list(
        map(csv_bytes, tables_of(books, dialogue_apart=True))
    )
    assert len(split.rules) > 0
