"""What Windows and Intel Macs need, as far as any machine can check it."""

import io
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from nld_dask.parser import load_parser, parser_identity
from nld_dask.parser.folder import BUNDLED
from tests.commands.conftest import nld  # noqa: F401
from tests.conftest import REPOSITORY
from tests.corpora import write_folders


def test_a_parser_whose_line_ends_git_changed_is_the_same_parser(tmp_path):
    for path in Path(BUNDLED).iterdir():
        if path.suffix in (".txt", ".json"):
            (tmp_path / path.name).write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
        else:
            (tmp_path / path.name).symlink_to(path)
    assert parser_identity(str(tmp_path)) == parser_identity()
    sentences = [["The", "cat", "sat", "on", "it", "."]]
    assert load_parser(str(tmp_path)).parse(sentences) == load_parser().parse(sentences)


@pytest.mark.skipif(not shutil.which("git"), reason="needs Git")
def test_git_for_windows_changes_no_line_end(tmp_path):
    names = "nld_dask/parser/weights/vocabulary.txt", "deploy/certificate.sh", "Makefile"
    names += "tests/stored/run-1/scores.csv", ".gitattributes"
    for name in names:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(REPOSITORY / name, tmp_path / name)
    for command in ("init", "add .", "checkout-index --all --prefix=clone/"):
        git = ["git", "-c", "core.autocrlf=true", *command.split()]
        subprocess.run(git, cwd=tmp_path, check=True, capture_output=True)
    for name in names:
        assert (tmp_path / "clone" / name).read_bytes() == (REPOSITORY / name).read_bytes()


def test_redirected_output_keeps_every_letter(nld, tmp_path, monkeypatch):  # noqa: F811
    write_folders(tmp_path / "corpus", labels=["Čeština", "Plain"], each=5, sentences=4)
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", stream := io.TextIOWrapper(io.BytesIO(), encoding="cp1252"))
        nld("check", "corpus")
    stream.flush()
    assert "Čeština" in stream.buffer.getvalue().decode()


@pytest.mark.parametrize(
    ("name", "last_with_a_wheel", "next_one"),
    [("numba", "0.62.1", "0.63.0"), ("llvmlite", "0.45.1", "0.46.0")],
)
def test_only_intel_macs_are_held_to_older_compilers(name, last_with_a_wheel, next_one):
    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]
    own = [it for it in map(Requirement, project["dependencies"]) if it.name == name]

    def allows(version, platform, machine):
        where = {"sys_platform": platform, "platform_machine": machine}
        return all(
            version in it.specifier for it in own if not it.marker or it.marker.evaluate(where)
        )

    assert allows(last_with_a_wheel, "darwin", "x86_64")
    assert not allows(next_one, "darwin", "x86_64")
    assert allows(next_one, "darwin", "arm64")
    assert allows(next_one, "linux", "x86_64")
