import json

import pytest

from nld_dask.base.errors import NldError
from nld_dask.reading import CorpusOptions, read_corpus

WRITTEN, CORRECTED = "She buy car on July.", "She bought a car in July."
FCE = """<learner><head><text><coded_answer><p>She <NS><i>buy</i><c>bought</c></NS>
<NS><c>a</c></NS>
car <NS><i><NS><i>on</i><c>at</c></NS></i><c>in</c></NS> <NS>July</NS>.</p></coded_answer></text>
</head></learner>"""
EDITS = [[12, 14, "in"], [4, 7, "bought"], [8, 8, "a "], [15, 19, None]]
M2 = """S She buy car on July.
A 1 2|||R:VERB|||bought||got|||REQUIRED|||-NONE-|||0
A 2 2|||M:DET|||a|||REQUIRED|||-NONE-|||0
A 3 4|||R:PREP|||in|||REQUIRED|||-NONE-|||0
A 4 5|||UNK|||x|||REQUIRED|||-NONE-|||0
A 0 1|||R:PRON|||He|||REQUIRED|||-NONE-|||1
"""


def pairs(path, **options):
    documents = read_corpus(str(path), CorpusOptions(**options)).documents
    return [(document.text, document.corrected) for document in documents]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("script.xml", FCE),
        ("essays.json", json.dumps({"id": "1", "text": WRITTEN, "edits": [[0, EDITS], [1, []]]})),
        ("essays.m2", M2),
        ("essays.csv", f"Essay,Corrected text\n{WRITTEN},{CORRECTED}\n"),
    ],
)
def test_each_format_gives_the_learners_text_and_its_correction(name, content, tmp_path):
    (tmp_path / name).write_text(content)
    assert pairs(tmp_path / name) == [(WRITTEN, CORRECTED)]


def test_a_blank_cell_is_no_correction(tmp_path):
    (table := tmp_path / "essays.csv").write_text(f"text,fixed\n{WRITTEN},\nYes.,Yes.\n")
    assert pairs(table, corrected_column="fixed") == [(WRITTEN, None), ("Yes.", "Yes.")]


def test_a_cell_that_is_no_version_of_the_text_is_set_aside(tmp_path):
    text = " ".join(f"word{number}" for number in range(30))
    (table := tmp_path / "essays.csv").write_text(f"text,corrected\n{text},yes\n")
    reading = read_corpus(str(table))
    assert reading.documents[0].corrected is None
    assert any("shares few words" in notice.message for notice in reading.notices)


def test_a_broken_m2_file_names_its_line(tmp_path):
    (tmp_path / "essays.m2").write_text(f"{M2}A 1 2 bought\n")
    assert "line 7" in read_corpus(str(tmp_path / "essays.m2")).rejections[0].reason


@pytest.mark.parametrize("place", ["French/a.txt", "a.md"])
def test_a_folder_of_corrections_is_paired_by_path_or_by_name(place, tmp_path):
    files = {
        "essays/French/a.txt": WRITTEN,
        "essays/Thai/b.txt": "Yes.",
        f"fixed/{place}": CORRECTED,
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    found = pairs(tmp_path / "essays", corrected=str(tmp_path / "fixed"))
    assert found == [(WRITTEN, CORRECTED), ("Yes.", None)]


def test_corrections_within_the_corpus_are_refused(tmp_path):
    for folder in ("French", "fixed"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "a.txt").write_text(WRITTEN)
    with pytest.raises(NldError, match="part of the corpus"):
        pairs(tmp_path, corrected=str(tmp_path / "fixed"))


def test_a_damaged_correction_is_named(write, read):
    fixed = write({"a.docx": "No document."}, "fixed")
    (rejection,) = read(write({"a.txt": WRITTEN}), corrected=str(fixed)).rejections
    assert rejection.reason.startswith("its correction a.docx: damaged")


def test_a_correction_in_conllu_is_refused(write, read):
    fixed = write({"a.conllu": "1\tYes\t_\tINTJ\t_\t_\t0\troot\t_\t_\n"}, "fixed")
    with pytest.raises(NldError, match=r"a\.conllu is CoNLL-U"):
        read(write({"a.txt": WRITTEN}), corrected=str(fixed))
