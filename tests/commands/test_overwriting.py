"""No output replaces an input, and a command may replace its own earlier output."""

import shutil
from pathlib import Path

import pytest

from nld_dask.engine.storage import folder
from tests.conftest import REPOSITORY

TREE = "(ROOT (S (NP (PRP It)) (VP (VBD rained)) (. .)))\n"
CFG = "fragments essays --method cfg --workers 1"


def snapshot():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.fixture
def inputs(nld):
    shutil.copytree(REPOSITORY / "tests/stored/run-1", "run")
    Path("essays").mkdir()
    Path("elsewhere").mkdir()
    for name in ("essays/a.mrg", "elsewhere/linked.mrg", "test.mrg"):
        Path(name).write_text(TREE)
    Path("essays/class-a.csv").write_text(f"id,tree\n1,{TREE}")
    Path("essays/essay.html").write_text("<p>An essay.</p>")
    Path("essays/more").symlink_to("../elsewhere")
    Path("alias.csv").symlink_to("essays/class-a.csv")
    Path("hard.log").hardlink_to("essays/a.mrg")
    Path("about.csv").write_text("file,label\na.mrg,X\n")
    Path("words.txt").write_text("it the")
    Path("job.txt").write_text("function_words = 'words.txt'")
    Path("broken.txt").write_text("seed = = 1")


@pytest.mark.usefixtures("inputs")
@pytest.mark.parametrize(
    "command",
    [
        "predict run essays --out essays/class-a.csv",
        "predict run essays --out alias.csv",
        "predict run essays --explain essays/essay.html",
        "predict run essays --out run/documents.parquet",
        "predict run essays --out run/model/weights-d2eed88c42ea8298b759fb41.parquet",
        "predict run/model essays --out run/model/weights-d2eed88c42ea8298b759fb41.parquet",
        "predict run essays --metadata about.csv --out about.csv",
        "predict run essays --out same.html --explain same.html",
        "parse essays --out essays/class-a.csv",
        "parse essays --out elsewhere/linked.mrg",
        "parse essays --job job.txt --out job.txt",
        "parse essays --job job.txt --out words.txt",
        "parse essays --out same.mrg --log same.mrg",
        "fragments essays --method btsg --out g.tsv --trace essays/class-a.csv",
        "fragments essays --method btsg --out g.tsv --trace g.tsv",
        "search (NP) essays --out essays/class-a.csv",
        "search (NP) run --out run/documents.parquet",
        "check essays --log essays/a.mrg",
        "check essays --log hard.log",
        "check essays --log essays/log.txt",
        "check essays --job broken.txt --log broken.txt",
        "run essays --test test.mrg --log test.mrg",
        "run essays --job broken.txt --reference test.mrg --log test.mrg",
        "train essays --out model --job job.txt --log words.txt",
        "style essays --out style --log alias.csv",
    ],
)
def test_an_output_never_replaces_an_input(nld, command):
    before = snapshot()
    assert " would " in nld(*command.split(), status=1).err
    assert snapshot() == before


@pytest.mark.parametrize("out", ["essays/grammar.tsv", "alias/grammar.tsv"])
def test_a_command_replaces_its_own_output_until_someone_changes_it(nld, out):
    Path("essays").mkdir()
    Path("essays/a.mrg").write_text(TREE)
    Path("alias").symlink_to("essays")
    command = *CFG.split(), "--out", out, "--log", "essays/nld.log"
    first = nld(*command).out, Path(out).read_bytes()
    assert (nld(*command).out, Path(out).read_bytes()) == first
    assert "would overwrite" in nld("parse", "essays", "--out", out, status=1).err
    Path(out).write_text("id,text\n1,An essay.\n")
    assert "would overwrite" in nld(*command, status=1).err


def test_a_folder_is_not_published_over_its_own_input(nld):
    folder.claim("style", "style report")
    Path("style/sentences.csv").write_text(f"id,tree\n1,{TREE}")
    before = snapshot()
    said = nld("style", "style/sentences.csv", "--out", "style", "--workers", 1, status=1).err
    assert "would overwrite the input" in said
    assert snapshot() == before
