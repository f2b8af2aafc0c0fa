"""A large file is read by many tasks, with the same result as when one reads it whole."""

import csv
import gzip
import io
import json
import random
from collections import Counter

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from nld_dask.base.errors import NldError
from nld_dask.corpus import reading
from nld_dask.corpus.parsing import sentences_at, stored_rows, texts_at
from nld_dask.corpus.profiles import profile
from nld_dask.corpus.reviewing import review
from nld_dask.engine.runner import open_runner
from nld_dask.engine.settings import ClusterSettings
from nld_dask.reading import CorpusOptions, documents_to_table, read_corpus

OPTIONS = [
    {},
    {"where": {"year": ["1"]}},
    {"labels": ["Thai"], "rename": {"Greek": "Thai"}},
    {"every_row": True},
]


def random_tree(rng):
    tree = f"(ROOT (S (NN é{rng.randrange(99)})\n  (VB v{rng.randrange(99)})))"
    return rng.choice([tree] * 12 + [f"{tree}\n{tree}", tree[:-2], "(())", "some words", ""])


def random_rows(rng, content):
    """A document's rows lie anywhere, ids repeat across labels, and some cells are blank."""
    names = [content, "L1", "year", *rng.sample(["id", "sentence", "code", "prompt"], 3)]
    rows = []
    for _ in range(rng.choice([40, 300])):
        writer = rng.randrange(25)
        text = rng.choice([f"It is\nword {rng.randrange(99)}, “so”.", "A b.", "", "?"])
        cells = {
            "tree": random_tree(rng),
            "essay": text,
            "L1": rng.choice([["Thai", "Greek", "Dutch"][writer % 3]] * 20 + ["", "thai", "n/a"]),
            "year": str(rng.randrange(2)),
            "id": rng.choice([f"d{writer}", f" d{writer}", f"e{len(rows)}", ""]),
            "sentence": rng.choice(["", str(rng.randrange(9))]),
            "code": f"w{writer}",
            "prompt": rng.choice("ab"),
        }
        rows.append({name: cells[name] for name in names})
    return rows


def save(rows, path, rng):
    if path.suffix == ".parquet":
        pq.write_table(pa.Table.from_pylist(rows), path, row_group_size=rng.choice([7, 1000]))
        return
    text = io.StringIO()
    if path.suffix == ".jsonl":
        text.writelines(json.dumps(row) + rng.choice(["\n"] * 20 + ["\n{\n"]) for row in rows)
    else:
        lines = [rng.choice([[*row.values()]] * 20 + [[], [*row.values(), "x"]]) for row in rows]
        csv.writer(text).writerows([["A title"], list(rows[0]), *lines])
    data = text.getvalue().encode()
    path.write_bytes(gzip.compress(data) if path.suffix == ".gz" else data)


@pytest.fixture
def in_tasks(tmp_path):
    """The review and the documents from several tasks, and how many tables each folder got."""

    def in_tasks(path, options, tasks):
        listing = reading.list_corpus(str(path), options)
        size = max(source.text_size for source in listing.sources) // tasks + 1
        listing = listing._replace(bytes_a_task=size)
        with open_runner(ClusterSettings(workers=1), str(tmp_path / "store"), None) as runner:
            found = reading.read(runner, [listing])
            places = stored_rows(runner.graph, found.table)
            trees = (parsed and parsed.to_pylist() for parsed, _ in sentences_at(places))
            documents = list(zip(texts_at(places), trees, strict=True))
        return found, documents, Counter(name.partition("/")[0] for name in runner.graph.used)

    return in_tasks


def assert_as_whole(found, documents, path, options):
    whole = read_corpus(str(path), options)
    expected = review(
        profile(whole.documents),
        whole.rejections,
        notices=whole.notices,
        options=options,
    )
    stored = documents_to_table(sorted(whole.documents)).select(["text", "trees"])
    assert documents == [(row["text"], row["trees"]) for row in stored.to_pylist()]
    alike = expected.table.drop_columns(["digest", "stored_parts"])
    assert found.table.select(alike.column_names).equals(alike)
    assert (found.findings, found.rejections) == (expected.findings, expected.rejections)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("content", ["tree", "essay"])
@pytest.mark.parametrize("name", ["a.parquet", "a.csv.gz", "a.jsonl"])
def test_a_table_in_stretches_reads_as_it_does_whole(tmp_path, in_tasks, name, content, seed):
    rng, options = random.Random(f"{name}{content}{seed}"), CorpusOptions(**OPTIONS[seed])
    save(random_rows(rng, content), tmp_path / name, rng)
    found, documents, tables = in_tasks(
        tmp_path / name, options, tasks := rng.choice([2, 3, 6, 18])
    )
    assert documents
    assert tables["texts"] == tasks
    assert_as_whole(found, documents, tmp_path / name, options)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "windows-1252"])
def test_a_treebank_in_stretches_is_the_same_document(write, in_tasks, encoding):
    rng = random.Random(encoding)
    trees = "\r\n".join(random_tree(rng) for _ in range(120)).encode(encoding)
    large = {"Thai/blank.mrg": " " * 4000, "Thai/binary.mrg": bytes(4000) + b"a"}
    folder = write({"Thai/a.mrg": trees, "Greek/b.mrg": "(S (NN a))", **large})
    found, documents, tables = in_tasks(folder, CorpusOptions(), 5)
    assert len(documents) == 2
    assert tables["forests"] >= 4
    assert_as_whole(found, documents, folder, CorpusOptions())


def test_a_large_table_that_cannot_be_read_is_rejected_once(write, in_tasks):
    folder = write({"a.csv": "x,y\n" * 500, "b.txt": "Fine.", "c.parquet": "damaged" * 99})
    options = CorpusOptions(layout="unlabelled")
    found, documents, _ = in_tasks(folder, options, 3)
    assert [item.source for item in found.rejections] == ["a.csv", "c.parquet"]
    assert_as_whole(found, documents, folder, options)
    with pytest.raises(NldError, match=r"a\.csv: no column of texts"):
        in_tasks(folder / "a.csv", CorpusOptions(), 3)


def test_a_broken_tree_does_not_run_on_into_the_next_row(read_file):
    found = read_file("a.csv", "id,tree\na,(S (NN x)\nb,(NN y))\nc,(S (NN z))\n")
    assert [document.id for document in found.documents] == ["c"]
    assert "no tree" not in {item.reason for item in found.rejections}
