"""The manual's commands and examples work as they are printed."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.corpora import load_job, rows

REPOSITORY = Path(__file__).parents[1]
PAGES = [*sorted(REPOSITORY.glob("*.md")), *sorted((REPOSITORY / "docs").rglob("*.md"))]


def blocks(page, language):
    text = (REPOSITORY / page).read_text("utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def test_the_first_guide_and_the_readme(tmp_path):
    """The README's `nld` commands use the guide's files."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    script = "".join(blocks("docs/guides/native-language.md", "sh") + blocks("README.md", "sh"))
    done = subprocess.run(
        ["sh", "-ec", script],
        cwd=tmp_path,
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert "too short" in done.stdout
    assert rows(tmp_path / "runs/essays/scores.csv")[0]["system"] == "default"
    for name in ("runs/essays/report.html", "new.html", "style/labels.csv"):
        assert (tmp_path / name).stat().st_size


def test_the_python_examples(tmp_path, monkeypatch, plain_figures):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec("".join(blocks("docs/python.md", "python")), names)
    assert all(fragment.startswith("(") for fragment in names["fragments"])
    assert len(names["verdicts"]) == len(names["new"])
    assert len(names["trees"]) == 2


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_job_examples_load_and_links_lead_somewhere(page, tmp_path):
    for example in blocks(page, "toml"):
        (tmp_path / "job.toml").write_text(example)
        assert load_job(str(tmp_path / "job.toml")).systems
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", it.lower()).replace(" ", "-") for it in headings
            ]
