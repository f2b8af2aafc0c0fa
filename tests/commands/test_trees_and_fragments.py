import errno
import gc
import gzip
import random
import re
import tarfile

import pyarrow.parquet as pq
import pytest
from fsspec.implementations.local import LocalFileSystem

from nld_dask.features import fragments
from nld_dask.reading.opening import Opener, UnreachableError
from nld_dask.syntax.trees import read_treebank
from tests.corpora import rows
from tests.grammar import oracles
from tests.random_trees import flat, random_tree


def grammar(text):
    return {line.split("\t")[0]: int(line.split("\t")[1]) for line in text.splitlines()}


@pytest.mark.parametrize("task_size", ["1", "0.0002"])
def test_doubledop_through_the_command(nld, tmp_path, monkeypatch, task_size):
    monkeypatch.setenv("NLD_TASK_SIZE", task_size)  # One share of the search, or four.
    rng = random.Random(0)
    trees = [random_tree(rng, words=['"', "é,"]) for _ in range(30)]
    (tmp_path / "in.mrg").write_text("\n".join(map(flat, trees)))
    for out in ("out.tsv", "out.tsv.gz", "out.parquet"):
        nld("fragments", "in.mrg", "--method", "2dop", "--out", out)
    expected = oracles.doubledop(trees)
    assert grammar((tmp_path / "out.tsv").read_text()) == expected
    assert grammar(gzip.decompress((tmp_path / "out.tsv.gz").read_bytes()).decode()) == expected
    assert oracles.as_dict(pq.read_table(tmp_path / "out.parquet")) == expected


def test_masking_and_binarising_only_when_asked(nld, tmp_path):
    (tmp_path / "in.mrg").write_text("(())\n(NP (DT The) (JJ red) (NN dog))")
    result = nld("fragments", "in.mrg", "--method", "cfg", "--out", "plain.tsv")
    assert "in.mrg:1: a failed parse" in result.err
    assert "(NP (DT ) (JJ ) (NN ))" in grammar((tmp_path / "plain.tsv").read_text())
    nld("fragments", "in.mrg", "--method", "cfg", "--mask", "--binarise", "--out", "out.tsv")
    assert set(grammar((tmp_path / "out.tsv").read_text())) == {
        "(ROOT (NP ))",
        "(NP (DT ) (NP|<> ))",
        "(NP|<> (JJ ) (NN ))",
        "(DT the)",
        "(JJ UNK)",
        "(NN UNK)",
    }


def test_one_tree_has_an_empty_doubledop_grammar(nld, tmp_path):
    (tmp_path / "in.mrg").write_text("(NP (DT The) (NN dog))")
    nld("fragments", "in.mrg", "--method", "2dop", "--out", "out.tsv")
    assert (tmp_path / "out.tsv").read_text() == ""


def test_chains_follow_the_seed(nld, corpus, tmp_path):
    def sampled(seed):
        arguments = [
            "--method",
            "btsg",
            "--sweeps",
            "4",
            "--chains",
            "2",
            "--trace",
            "trace.csv",
            "--out",
            "out.tsv",
        ]
        nld("fragments", corpus, "--mask", "--seed", seed, *arguments)
        return (tmp_path / "out.tsv").read_text()

    assert sampled(1) == sampled(1) != sampled(2)
    assert len(rows(tmp_path / "trace.csv")) == 2 * 4


def test_each_line_of_tokens_gives_one_tree(nld, tmp_path):
    lines = ["He left . She stayed .", "", "a ( b ) :-)", "10\xa0000"]
    (tmp_path / "in.txt").write_text("\r\n".join(lines) + "\r\n")
    nld("parse", "in.txt", "--tokenized", "--out", "out.mrg")
    written = (tmp_path / "out.mrg").read_text()
    treebank = read_treebank(written)
    assert written.count("\n") == 4
    assert treebank.lines.tolist() == [1, 3, 4]
    assert treebank.forest.tokens() == [
        lines[0].split(),
        ["a", "-LRB-", "b", "-RRB-", ":--RRB-"],
        ["10\xa0000"],
    ]


def test_parquet_trees_are_a_corpus_like_their_raw_text(nld, tmp_path):
    (tmp_path / "in.csv").write_text(
        "id,label,group,text\n"
        '007,NA,g,"I don\'t know it.  You do.\nSo tell me!"\n'
        "b,Other,h,The dog of the house was in the garden.\n"
    )
    nld("parse", "in.csv", "--out", "out.parquet")
    table = pq.read_table(tmp_path / "out.parquet").to_pydict()
    assert table["id"] == ["007"] * 3 + ["b"]
    assert table["label"] == ["NA"] * 3 + ["Other"]
    assert table["group"] == ["g"] * 3 + ["h"]
    for source in ("in.csv", "out.parquet"):
        nld("train", source, "--job", "lexical", "--workers", "1", "--out", f"{source}.model")
    models = [
        (tmp_path / f"{name}.model/model.json").read_text() for name in ("in.csv", "out.parquet")
    ]
    assert models[0] == models[1]
    nld("fragments", "out.parquet", "--method", "cfg", "--out", "out.tsv")
    assert grammar((tmp_path / "out.tsv").read_text())["(NN dog)"] == 1


def test_a_failing_disk_stops_the_command_and_is_not_remembered(nld, corpus, monkeypatch):
    def failing(self, path, *arguments, **options):
        if str(path).endswith("Terse0.mrg"):
            raise OSError(errno.EIO, "Input/output error")
        return working(self, path, *arguments, **options)

    working = LocalFileSystem.open
    arguments = "fragments", corpus, "--method", "cfg", "--store", "store", "--out", "out.tsv"
    with monkeypatch.context() as patch:
        patch.setattr(LocalFileSystem, "open", failing)
        assert "Input/output error" in nld(*arguments, status=UnreachableError.exit_code).err
    assert "from 324 trees" in nld(*arguments).out


def test_a_treebank_read_in_stretches_gives_the_same_grammar_and_lines(nld, tmp_path, monkeypatch):
    rng = random.Random(3)
    trees = [f"(ROOT\n  {flat(random_tree(rng))})" for _ in range(40)]
    trees[7], trees[21], trees[33] = "(())", trees[21][:-2], "some words"
    (tmp_path / "trees").mkdir()
    for name, text in {"a": "\n".join(trees), "b": " ", "c": "\n".join(trees[30:])}.items():
        (tmp_path / f"trees/{name}.mrg").write_text(text)
    (tmp_path / "trees/d.mrg").write_text("\n".join(trees[:7]), "utf-16")
    (tmp_path / "trees/e.mrg").write_bytes(bytes(range(4)) * 50)

    def result():
        said = nld("fragments", "trees", "--method", "2dop", "--out", "out.tsv").err
        return (tmp_path / "out.tsv").read_text(), re.findall(r"not read: (\S+): ", said)

    whole = result()
    assert whole[1] == ["a.mrg:15", "a.mrg:42", "a.mrg:66", "b.mrg:1", "c.mrg:7", "e.mrg"]
    monkeypatch.setattr("nld_dask.corpus.reading.BYTES_A_TASK", 100)
    assert result() == whole


def test_an_archive_of_trees_is_read_from_front_to_back(nld, corpus, tmp_path, monkeypatch):
    def read(self, file, limit=None):
        places.append(file.position)
        return working(self, file, limit)

    def sampled(source):
        nld("fragments", source, "--method", "btsg", "--sweeps", "2", "--out", "out.tsv")
        return (tmp_path / "out.tsv").read_text()

    with tarfile.open(tmp_path / "trees.tar.gz", "w:gz") as archive:
        for path in sorted((tmp_path / corpus).rglob("*.mrg"), reverse=True):
            archive.add(path, path.relative_to(tmp_path))
    expected, working, places = sampled(corpus), Opener.read, []
    monkeypatch.setattr(Opener, "read", read)
    assert sampled("trees.tar.gz") == expected
    assert places == sorted(places) != []


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("out", ["-", "out.parquet"])
def test_an_interrupted_search_writes_nothing(nld, corpus, tmp_path, monkeypatch, out):
    def interrupted(*_):
        raise KeyboardInterrupt

    def plan(family, trees, seed):
        return [*working(family, trees, seed), [fragments.Step()]]

    working = fragments.DoubleDopGrammar.plan
    monkeypatch.setattr(fragments.DoubleDopGrammar, "plan", plan)
    monkeypatch.setattr(fragments.Step, "run", interrupted)
    assert not nld("fragments", corpus, "--method", "2dop", "--out", out, status=130).out
    gc.collect()
    assert [path.name for path in tmp_path.iterdir()] == ["corpus"]
