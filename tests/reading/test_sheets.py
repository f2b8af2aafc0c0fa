"""Spreadsheets as researchers keep them: their own headers, gaps and ways of saving."""

import codecs

import pytest

from nld_dask.base.errors import NldError
from nld_dask.reading import read_text
from tests.reading.test_tables import HEADER, ROWS, delimited, parquet, summary, workbook

LABELS = ["French"] * 12 + ["Thai"] * 12


@pytest.fixture
def sheet(write, essay):
    """A table of 24 essays with some more columns."""

    def sheet(columns, label="L1"):
        texts = [essay(seed) for seed in range(24)]
        rows = zip(LABELS, texts, *columns.values(), strict=True)
        return write({"a.csv": delimited([[label, "text", *columns], *rows])}) / "a.csv"

    return sheet


def in_runs(size):
    return [f"x{row // size}" for row in range(24)]


def messages(result, kind):
    return [finding.message for finding in result.findings if finding.kind == kind]


@pytest.mark.parametrize(
    ("role", "headers"),
    [
        ("label", ["First language (L1)", "L1 (first language)", "Student's mother tongue"]),
        ("label", ["Native language / L1", "L1 background", "Language (L1)", "Author (surname)"]),
        ("group", ["Student no.", "Student #", "Participant code", "Name of the learner"]),
        ("group", ["Pupil", "Candidate Number", "Student ID (anonymised)", "Writer's\nname"]),
        ("topic", ["Essay topic", "Task no.", "Prompt (short)"]),
        ("level", ["Level (CEFR)", "English proficiency level"]),
        ("id", ["Essay no.", "Essay #"]),
        (None, ["Language (L2)", "Second language (L2)", "Student (Y/N)", "Gender (writer)"]),
        (None, ["No. of students", "Native speaker", "Class (year)", "Essay (words)"]),
    ],
)
def test_headers_as_people_type_them(read_file, role, headers):
    for header in headers:
        table = delimited([[header, "Student's essay"], ["x", "Some words."]])
        [document] = read_file("a.csv", table).documents
        filled = [name for name, value in document._asdict().items() if value == "x"]
        assert (filled, document.text) == ([role] if role else [], "Some words."), header


def test_the_likelier_of_two_columns_is_taken(read, sheet):
    others = {"Class": ["3b", "4a"] * 12, "Group": ["A", "B"] * 12, "Essay no.": [1, 2] * 12}
    table = sheet(others | {"Student no.": in_runs(2)}, "First language (L1)")
    first = read(table).documents[0]
    assert (first.id, first.label, first.group) == ("1", "French", "x0")


def test_two_versions_of_the_text_are_not_guessed_between(read_file):
    with pytest.raises(NldError, match="may both hold the text; choose one, as in --text-column"):
        read_file("a.csv", "Text (corrected),Text (original)\nHe goes.,He go.")


def test_no_labels_names_the_option_and_the_columns(check, sheet, write):
    with pytest.raises(NldError, match=r"--label-column .*not used: 'Herkunft', 'Age'"):
        check(sheet({"Age": [20] * 24}, "Herkunft")).raise_errors(labels=True)
    folder = write({"a.txt": "Hi.", "b.txt": "Ho.", "m.csv": "file,Herkunft\na,X\nb,Y"}, "files")
    with pytest.raises(NldError, match=r"--label-column .*m\.csv.*'Herkunft'"):
        check(folder).raise_errors(labels=True)


@pytest.mark.parametrize("writers", [in_runs(2), ["x1", *in_runs(1)[1:]], ["", *in_runs(3)[1:]]])
def test_writers_under_an_unknown_header_stay_together(check, sheet, writers):
    table = sheet({"Geschlecht": ["f", "m"] * 12, "Kürzel": writers})
    result = check(table)
    assert sum(row.units for row in result.counts) == len(set(writers))
    assert '--group-column "Kürzel"' in messages(result, "doubtful-writers")[0]
    assert [row.units for row in check(table, group_column="").counts] == [12, 12]


def test_one_mistyped_label_does_not_hide_the_writers(check, write):
    rows = zip(["Frnch", *LABELS[1:]], in_runs(2), ["Hi."] * 24, strict=True)
    result = check(write({"a.csv": delimited([["L1", "Who", "text"], *rows])}))
    assert '--group-column "Who"' in messages(result, "doubtful-writers")[0]


def test_writers_are_found_in_a_metadata_table(check, write):
    rows = zip(range(24), LABELS, in_runs(2), strict=True)
    texts = {f"{row}.txt": "Hi." for row in range(24)}
    folder = write(texts | {"m.csv": delimited([["file", "L1", "Who"], *rows])})
    assert '--group-column "Who"' in messages(check(folder), "doubtful-writers")[0]
    assert len(set(check(folder, group_column="Who").table["group"])) == 12


def test_a_column_that_may_be_writers_or_classes_stops_training(check, sheet):
    table = sheet({"Kürzel": in_runs(6)})
    with pytest.raises(NldError, match='--group-column "Kürzel"'):
        check(table).raise_errors(labels=True)
    check(table).raise_errors(labels=False)
    for choice, units in (("", 12), ("Kürzel", 2)):
        result = check(table, group_column=choice)
        result.raise_errors(labels=True)
        assert result.counts[0].units == units


@pytest.mark.parametrize("rival", ["id", "Minutes"])
def test_a_chance_repeat_does_not_displace_the_writers(check, sheet, rival):
    table = sheet({rival: ["x1", *in_runs(1)[1:]], "Kürzel": ["a", *["b"] * 3, *in_runs(1)[4:]]})
    with pytest.raises(NldError, match="--group-column"):
        check(table).raise_errors(labels=True)


def test_vectors_are_not_searched_for_writers(read_file):
    rows = zip(LABELS, in_runs(2), strict=True)
    data = parquet([{"L1": label, "text": "Hi.", "vector": [it]} for label, it in rows])
    assert read_file("a.parquet", data).documents[0].clues == ()


def test_repeated_names_stop_training_where_folders_give_the_labels(check, write, essay):
    tables = {
        f"{label}/a.csv": f"Name,Raum,text\n{who},1,{essay(who)}\n{who},1,Hi.\nCy{who},2,Ho."
        for label, who in (("French", "Ann"), ("Thai", "Bo"))
    }
    with pytest.raises(NldError, match='--group-column "Name"'):
        check(write(tables)).raise_errors(labels=True)


def test_other_repeating_columns_are_no_groups(check, sheet):
    known = ("Gender", "Country", "ClassID", "Exam sitting", "Writing prompt used", "Year level")
    columns = {name: in_runs(size) for name, size in zip(known, [2, 6, 3] * 2, strict=True)}
    columns |= {"Land": in_runs(12), "Raum": [1, 2, 3] * 8, "Remarks": ["late"] * 2 + [""] * 22}
    result = check(sheet(columns))
    result.raise_errors(labels=True)
    assert result.table["group"].null_count == 24


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_a_table_saved_as_text(read, read_file, write, encoding):
    def saved(*rows):
        return delimited(rows, delimiter="\t").encode(encoding)

    data = saved(["Spring term", "", ""], HEADER, *ROWS)
    assert summary(read_file("a.txt", data)) == ROWS
    assert summary(read(write({"a.txt": data}, "alone"))) == ROWS
    for delimiter in ",;":
        assert summary(read_file("a.txt", delimited([HEADER, *ROWS], delimiter=delimiter))) == ROWS
    foreign = saved(["Nr", "Herkunft", "Aufsatz"], *ROWS)
    assert len(read_file("a.txt", foreign, text_column="Aufsatz").documents) == 2

    folder = write({"a.txt": "Hi.", "list.txt": saved(["file", "L1"], ["a", "Thai"])}, "files")
    assert "a table, not a text" in read(folder).rejections[0].reason
    assert summary(read(folder, metadata="list.txt")) == [["a", "Thai", "Hi."]]


@pytest.mark.parametrize(
    "text",
    [
        "\tText\n\tIt starts here.",
        "Student:\tAnn\nEssay:\t2\n\nHi.",
        "Text\tLevel\nHi.",
        "Question, answer\nHi, all.",
    ],
)
def test_a_text_with_delimiters_is_still_a_text(read_file, text):
    assert [document.id for document in read_file("a.txt", text).documents] == ["a"]


def test_marks_for_a_missing_label(check, write):
    labels = ["n/a", "N/A", "n.a.", "-", "Not given", "NULL", "NA"]
    table = write({"a.csv": delimited([["label", "text"], *([it, "Hi."] for it in labels)])})
    result = check(table)
    assert result.labels == ["NA"]
    assert "list it in `unlabelled`: 'NA'" in messages(result, "missing-label")[0]
    assert check(table, labels=["n/a"]).labels[0].lower() == "n/a"


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx"])
def test_warnings_give_the_rows_of_the_sheet(check, write, essay, name):
    long = f"{essay(0)}.\n{essay(1)}."
    rows = [["Spring term"], [], ["L1", "text"], ["A", long], [], ["A", "absent"], ["B", ""]]
    rows.append(["B", long])
    result = check(write({name: workbook(rows) if name == "a.xlsx" else delimited(rows)}))
    assert messages(result, "short")[0].endswith(f"{name}:6 (id 2)")
    assert f"{name}:7 (empty" in messages(result, "rejected")[0]
    assert f"{name}:4 (id 1) = {name}:8 (id 4)" in messages(result, "duplicate")[0]


@pytest.mark.parametrize("mark", [codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF8])
def test_a_byte_order_mark_alone_is_an_empty_file(read, write, mark):
    path = write({"a.txt": mark}) / "a.txt"
    assert read_text(str(path)) == ""
    assert "empty" in read(path).rejections[0].reason


@pytest.mark.parametrize(
    ("header", "option"),
    [
        ("essay,response,L1,x", '--text-column "essay"'),
        ("text,x,class,category", '--label-column "class"'),
    ],
)
def test_two_columns_that_may_each_be_the_text_or_the_label_are_asked_about(
    read_file, header, option
):
    with pytest.raises(NldError, match=option):
        read_file("a.csv", f"{header}\nOne text.,Another text.,a,c\nA third.,A fourth.,b,d")
