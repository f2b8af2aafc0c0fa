import openpyxl
import pytest

TABLE = "text,label\nOne essay.,Thai\nAnother essay.,Greek\n"


def test_a_file_of_an_unknown_format_is_a_clear_error(nld, tmp_path):
    (tmp_path / "a.foo").write_text("Some words.")
    said = nld("check", "a.foo", status=1).err
    assert "no document could be read: a.foo: a format that is not read; save its" in said


@pytest.mark.parametrize(
    ("option", "message"),
    [
        (["--sheet", "Essays"], "`corpus.sheet` is for an Excel workbook"),
        (["--layout", "folders"], "`corpus.layout` is for a folder's files"),
    ],
)
def test_a_setting_that_a_lone_csv_file_cannot_use_is_refused(nld, tmp_path, option, message):
    (tmp_path / "a.csv").write_text(TABLE)
    assert message in nld("check", "a.csv", *option, status=1).err


def test_a_sheet_may_be_that_of_the_metadata(nld, tmp_path):
    (tmp_path / "a.txt").write_text("One essay.")
    (tmp_path / "b.txt").write_text("Another.")
    book = openpyxl.Workbook()
    for row in (["file", "label"], ["a.txt", "Thai"], ["b.txt", "Greek"]):
        book.active.append(row)
    book.save(tmp_path / "index.xlsx")
    assert "2 labels" in nld("check", tmp_path, "--sheet", book.active.title).out


@pytest.mark.parametrize("command", [["features", "--family", "constructions"], ["complexity"]])
def test_a_table_of_counts_in_the_corpus_does_not_come_back_as_its_labels(nld, corpus, command):
    nld(*command, corpus, "--labels", "Plain,Terse", "--out", corpus / "counts.csv")
    assert "27 documents, 3 labels" in nld("check", corpus).out
