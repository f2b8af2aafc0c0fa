import csv
import gzip
import io
import json

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from nld_dask.base.errors import NldError

HEADER = ["id", "label", "text"]
ROWS = [
    ["007", "NA", 'A café, he said; "no".\nThen he left.'],
    ["8", "French", "=1+1 is how it starts."],
]


def delimited(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def workbook(*sheets, edit=lambda sheet: None):
    book = openpyxl.Workbook()
    for rows in sheets:
        sheet = book.create_sheet(f"Part {len(book.sheetnames)}")
        for row in rows:
            sheet.append(row)
        for cell in (cell for row in sheet for cell in row if cell.data_type == "f"):
            cell.data_type = "s"
        edit(sheet)
    book.save(data := io.BytesIO())
    return data.getvalue()


def parquet(records):
    pq.write_table(pa.Table.from_pylist(records), data := io.BytesIO())
    return data.getvalue()


CSV = delimited([HEADER, *ROWS])
COLUMNS = dict(zip(HEADER, zip(*ROWS, strict=True), strict=True))
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
SAVED = {
    "plain.csv": CSV,
    "bom.csv": CSV.encode("utf-8-sig"),
    "utf-16.csv": CSV.encode("utf-16"),
    "windows.csv": CSV.encode("cp1252"),
    "old-mac.csv": CSV.replace("\r\n", "\r"),
    "semicolons.csv": "sep=;\n" + delimited([HEADER, *ROWS], delimiter=";"),
    "tabs.tsv": delimited([HEADER, *ROWS], delimiter="\t"),
    "title.csv": delimited([["Text"], [], ["Spring term", ""], HEADER, *ROWS]),
    "gaps.csv": delimited([[*HEADER, ""], ["", "", ""], ROWS[0], [], HEADER, ROWS[1]]),
    "padded.csv": delimited(
        [[" ID ", "Label\u00a0", "TEXT"], *[[f" {c} " for c in r] for r in ROWS]]
    ),
    "other-names.CSV": delimited([["Essay ID", "Native language", "Essay"], *ROWS]),
    "packed.csv.gz": gzip.compress(CSV.encode()),
    "lines.jsonl": "\n\n".join(map(json.dumps, RECORDS)),
    "array.json": json.dumps(RECORDS, indent=1),
    "columns.json": json.dumps(COLUMNS, indent=1),
    "pandas.json": json.dumps({name: dict(enumerate(cells)) for name, cells in COLUMNS.items()}),
    "book.xlsx": workbook([["Notes on the corpus"]], [["Essays of 2020"], [], HEADER, *ROWS]),
    "table.parquet": parquet(RECORDS),
}


def summary(reading):
    return [[document.id, document.label, document.text] for document in reading.documents]


@pytest.mark.parametrize("name", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(read_file, name):
    reading = read_file(name, SAVED[name])
    assert summary(reading) == ROWS
    assert reading.rejections == []


def test_a_very_long_cell(read_file):
    text = "word " * 100_000 + "end"
    assert read_file("a.csv", f"text\n{text}\n").documents[0].text == text


def test_an_unquoted_tsv_text_may_open_with_a_quotation_mark(read_file):
    reading = read_file("a.tsv", 'Title\nlabel\ttext\nA\t"Hi, he said.\nB\tShe said no."\n')
    assert summary(reading) == [["1", "A", '"Hi, he said.'], ["2", "B", 'She said no."']]


def test_empty_rows_of_a_fully_quoted_tsv_file_are_skipped(read_file):
    rows = [["label", "text"], ["", ""], ["A", "Hi."]]
    reading = read_file("a.tsv", delimited(rows, delimiter="\t", quoting=csv.QUOTE_ALL))
    assert (summary(reading), reading.rejections) == ([["1", "A", "Hi."]], [])


def test_bad_rows_are_listed_with_their_lines(read_file):
    rows = ["id,label,text", "a,A,Good.", "b,A,One, two.", 'c,A,"Open', "d,A,*** ???", 'e,,"Fine."']
    reading = read_file("a.csv", "\n".join([*rows, "f,#N/A,Text.", "g,A,#NAME?"]))
    assert summary(reading) == [["a", "A", "Good."], ["e", None, "Fine."], ["f", None, "Text."]]
    reasons = {rejection.line: rejection.reason for rejection in reading.rejections}
    assert sorted(reasons) == [3, 4, 5, 8]
    assert "more cells" in reasons[3]
    assert "quotation mark" in reasons[4]
    assert "empty" in reasons[5]


def test_bad_json_lines_are_listed(read_file):
    lines = ['{"id": 7, "label": 1.0, "text": "Half \\ud83d."},', "{oops", "[" * 100_000]
    reading = read_file("a.jsonl", "\n".join(lines))
    assert summary(reading) == [["7", "1", "Half ."]]
    assert [rejection.line for rejection in reading.rejections] == [2, 3]


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("a.csv", "id,words\n1,Hello", {}, "no column of texts among 'id', 'words'"),
        ("a.csv", "text,L1\nHi,A", {"label_column": "L2"}, "the nearest is 'L1'"),
        ("a.csv", "text,year\nHi,1", {"where": {"yaer": 1}}, "the nearest is 'year'"),
        ("a.csv", "text,label,label\nHi,A,B", {}, "two columns are named 'label'"),
        ("a.csv", 'text,id\n"One\ntwo",1\n"Open,2\n"Shut",3', {}, "line 4: a quotation mark"),
        ("a.csv", "text\nHello".encode("utf-16-le"), {}, "UTF-16 with no byte-order mark"),
        ("a.tsv", '""\t""', {}, "empty"),
        ("a.csv", b"\xef\xbb\xbf", {}, "empty"),
        ("a.csv", "version https://git-lfs.github.com/spec/v1\n", {}, "git lfs pull"),
        ("a.xlsx", workbook([HEADER], [HEADER]), {}, "both hold a table"),
        ("a.xlsx", workbook([HEADER]), {"sheet": "Part1"}, "the nearest is 'Part 1'"),
        ("a.xlsx", CSV, {}, "damaged"),
        ("a.parquet", CSV, {}, "not a readable Parquet file"),
        ("a.csv.gz", SAVED["packed.csv.gz"][:-20], {}, "ended before"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 50 else "",
)
def test_a_table_that_cannot_be_read_names_the_cause(read_file, name, content, options, message):
    with pytest.raises(NldError, match=message) as error:
        read_file(name, content, **options)
    assert str(error.value).startswith(name)
    assert "\n" not in str(error.value)


def test_a_workbook_reads_as_it_looks(read_file):
    def edit(sheet):
        sheet["A2"].number_format = "000"
        sheet.merge_cells("B2:B3")

    data = workbook([HEADER, [7, "French", "One_x000D_\nTwo"], [8.0, None, "Three"]], edit=edit)
    expected = [["007", "French", "One\nTwo"], ["8", "French", "Three"]]
    assert summary(read_file("a.xlsx", data)) == expected


@pytest.mark.parametrize(
    ("header", "rows", "expected"),
    [
        ("L1,author", ["Thai,ann", "Greek,bob"], ("Thai", "ann")),
        ("language,author", ["en,ann", "en,bob"], ("ann", None)),
        ("author,title", ["ann,Emma", "bob,Kim"], ("ann", "Emma")),
        ("label,author", ["0,ann", "1,bob"], ("0", None)),
        ("label,author", ["0,ann", "0,bob"], ("0", "ann")),
    ],
)
def test_label_and_group_columns(read_file, header, rows, expected):
    document = read_file("a.csv", f"{header},text\n{rows[0]},Hi\n{rows[1]},Ho").documents[0]
    assert (document.label, document.group) == expected


def test_named_columns_labels_and_filters(read_file):
    table = "k,who,year,level,words\na,A,1,B1,Hi\nb,B,1,B1,Hi\nc,a,2,B1,Hi\nd,A,1,C1,Hi\ne,,1,b1,Hi"
    reading = read_file(
        "a.csv",
        table,
        id_column="k",
        label_column="who",
        text_column="words",
        labels=["a"],
        where={"year": 1, "level": ["B1"]},
    )
    assert [document.id for document in reading.documents] == ["a", "e"]
    assert sum(notice.times for notice in reading.notices if "left out" in notice.message) == 3


def test_rows_that_share_an_id_become_a_group(read_file):
    documents = read_file("a.csv", "id,text\nx,One\ny,Two\nx,Three").documents
    assert [(item.id, item.group) for item in documents] == [
        ("x#1", "x"),
        ("y", None),
        ("x#2", "x"),
    ]


def test_pelic_keeps_first_versions(write, read):
    table = (
        "answer_id,anon_id,L1,level_id,class_id,question_id,version,text\n"
        "1,eq0,Arabic,4,149,5,1,First.\n2,eq0,Arabic,4,149,5,2,Revised.\n"
    )
    folder = write({"PELIC_compiled.csv": table, "corpus_files/answer.csv": "text\nAgain."})
    for url in (folder, folder / "PELIC_compiled.csv"):
        assert [item[:6] for item in read(url).documents] == [
            ("1", "First.", "Arabic", "eq0", "5", "4")
        ]
    assert len(read(folder, where={"version": [1, 2]}).documents) == 2


def test_parser_output_reads_back_as_it_was_written(read_file):
    head = {"id": "007", "label": None, "group": "g", "topic": None, "level": "B1", "parser": "p1"}
    sentences = [
        (3, "Go (now)!\n", "(ROOT (S (VB Go) (-LRB- -LRB-) (RB now) (-RRB- -RRB-) (. !)))"),
        (0, "It’s so.  ", "(ROOT (S (PRP It) (VBZ 's) (RB so) (. .)))"),
    ]
    records = [head | {"sentence": n, "text": text, "tree": tree} for n, text, tree in sentences]
    [document] = read_file("a.parquet", parquet(records)).documents
    assert document.trees == sorted(sentences)
    assert document[:6] == ("007", "It’s so.\nGo (now)!", None, "g", None, "B1")
    assert document.parser == "p1"


def test_a_missing_sentence_number_does_not_make_the_numbers_a_text(read_file):
    rows = [
        ["a", number, f"(S (UH {word}))"] for number, word in [(7, "Oh"), ("", "Ah"), (2, "Hi")]
    ]
    [document] = read_file("a.csv", delimited([["id", "sentence", "tree"], *rows])).documents
    assert [tree[:2] for tree in document.trees] == [(2, "Hi "), (7, "Oh "), (8, "Ah ")]


def test_a_bad_tree_in_a_table_costs_one_sentence(read_file):
    good = "( (S (NP-SBJ (PRP I)) (VP (VBP go))) )"
    rows = [["id", "tree"], ["a", "(S (NP (PRP I)"], ["a", good], ["b", f"{good}\n(())\n{good}"]]
    reading = read_file("a.csv", delimited(rows))
    assert [[tree.number for tree in item.trees] for item in reading.documents] == [[2], [1, 3]]
    assert reading.documents[0].trees[0].tree == "(ROOT (S (NP (PRP I)) (VP (VBP go))))"
    lost = [(item.id, item.line, item.lost) for item in reading.rejections]
    assert lost == [("a", 2, "sentence"), ("b", 4, "sentence")]


def test_federalist(shared, check):
    counts = {row.label: row.documents for row in check(shared / "federalist.csv").counts}
    assert counts == {"Hamilton": 51, "Jay": 5, "Madison": 14, None: 12}
