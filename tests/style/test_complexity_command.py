import pytest

from tests.style.test_command import COMPOUND, PERIODIC, nld, shelf, table  # noqa: F401

pytestmark = pytest.mark.usefixtures("plain_figures")


def test_it_agrees_with_nld_style(shelf, tmp_path):  # noqa: F811
    (shelf / "Ash" / "10.mrg").write_text(
        f"{COMPOUND.format('a')}\n(ROOT (S\n"
        + "\n".join(PERIODIC.format(f"n{line}") for line in range(40))
    )
    assert nld("complexity", shelf, "--out", tmp_path / "direct.csv") == 0
    assert nld("style", shelf, "--out", tmp_path / "style") == 0
    rows = table(tmp_path / "direct.csv")
    assert [rows[5][name] for name in ("label", "S", "C", "T", "DC")] == [
        "Ash",
        "41",
        "82",
        "42",
        "40",
    ]
    of_style = {row["id"]: row for row in table(tmp_path / "style" / "complexity.csv")}
    assert len(of_style) == len(rows)
    for row in rows:
        assert float(row["C/T"]) == pytest.approx(float(of_style[row["id"]]["C/T"]), abs=1e-6)
    assert "Dependent clauses per T-unit" in (tmp_path / "style" / "report.html").read_text("utf-8")


def test_other_languages_and_labels_are_refused(tmp_path, capsys):
    (tmp_path / "a.mrg").write_text(COMPOUND.format("a"))
    (tmp_path / "b.mrg").write_text("(ROOT (SENT (VN (V Viens)) (PONCT !)))")
    assert nld("complexity", tmp_path / "a.mrg") == 0
    assert capsys.readouterr().out.splitlines()[1].startswith("a,,,,,6,1,2,2,2,")
    assert nld("complexity", tmp_path / "a.mrg", "--language", "fr") == 1
    assert "needs English text" in capsys.readouterr().err
    assert nld("complexity", tmp_path / "b.mrg") == 1
    assert "Penn Treebank's labels" in capsys.readouterr().err


def test_it_says_that_its_words_are_not_those_of_other_commands(tmp_path, capsys):
    (tmp_path / "a.mrg").write_text(COMPOUND.format("a"))
    assert nld("complexity", tmp_path / "a.mrg") == 0
    assert "W counts words as L2SCA does" in capsys.readouterr().err
