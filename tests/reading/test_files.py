import gzip
import io
import random
import shutil
import subprocess
import sys
import zipfile
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pytest

from nld_dask import reading as corpus
from nld_dask.base.errors import NldError
from nld_dask.reading import formats
from nld_dask.reading.records import Reading, remarks_from_table, remarks_to_table

WORD = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
TREE = "( (S (NP-SBJ (PRP I))\n\n  (VP (VBP go))) (. .) )"


def zipped(contents):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, content in contents.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return data.getvalue()


def docx(body):
    return zipped({"word/document.xml": f"<w:document {WORD}><w:body>{body}</w:body></w:document>"})


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize("text", ["", "é", "It’s “naïve” – £5"])
def test_a_text_reads_the_same_in_any_encoding(read_file, encoding, text):
    def but_for_its_bytes(reading):
        return replace(reading, documents=[it._replace(given=None) for it in reading.documents])

    encoded, plain = read_file("a.txt", text.encode(encoding)), read_file("a.txt", text)
    assert but_for_its_bytes(encoded) == but_for_its_bytes(plain)


def test_a_byte_order_mark_that_was_saved_as_text(read_file):
    text = "Dear Sir".encode("utf-8-sig").decode("cp1252")
    assert read_file("a.txt", text).documents[0].text == "Dear Sir"


def test_read_text(write):
    folder = write({"words.txt.gz": gzip.compress("é\r\nb".encode("utf-16"))})
    assert corpus.read_text(str(folder / "words.txt.gz")) == "é\nb"
    with pytest.raises(NldError, match="no such file"):
        corpus.read_text(str(folder / "absent"))
    with pytest.raises(NldError, match="is a folder"):
        corpus.read_text(str(folder))


def test_a_word_file_gives_its_final_text_and_a_notice(read_file):
    body = """<w:p><w:r><w:t>I </w:t></w:r><w:del><w:r><w:delText>goed</w:delText></w:r></w:del>
    <w:ins><w:r><w:t>went</w:t></w:r></w:ins><w:r><w:tab/><w:t>to </w:t></w:r>
    <w:r><w:instrText>HYPERLINK x</w:instrText></w:r>
    <w:hyperlink><w:r><w:t>the site</w:t></w:r></w:hyperlink><w:r><w:t>.</w:t></w:r>
    <w:moveFrom><w:r><w:t>Moved.</w:t></w:r></w:moveFrom></w:p>
    <w:p><w:pPr><w:rPr><w:del/></w:rPr></w:pPr><w:r><w:t>Joined </w:t></w:r></w:p>
    <w:p><w:r><w:rPr><w:vanish/></w:rPr><w:t>Hidden</w:t></w:r><w:r><w:t>Up.</w:t></w:r></w:p>"""
    reading = read_file("a.docx", docx(body))
    assert reading.documents[0].text == "I went to the site.\nJoined Up."
    assert ["tracked changes" in notice.message for notice in reading.notices] == [True]
    assert read_file("b.docx", docx("<w:p><w:r><w:t>Plain.</w:t></w:r></w:p>")).notices == []


def test_tei_gives_the_authors_own_words(read_file):
    tei = """<TEI xmlns="http://www.tei-c.org/ns/1.0"><teiHeader><fileDesc><titleStmt>
    <author>Ann <surname>Author</surname></author></titleStmt></fileDesc></teiHeader><text>
    <front><p>By Ann</p></front><body><div><head>One</head><!-- aside -->
    <p>A <hi>v</hi>ery <choice><sic>olde</sic><corr>old</corr></choice> wind-
    <lb break="no"/>mill<note>Built 1700.</note>.</p><lg><l>Up</l><l>down.</l></lg></div></body>
    <back><p>Index</p></back></text></TEI>"""
    [document] = read_file("a.xml", tei).documents
    assert (document.label, document.text) == ("Ann Author", "A very olde windmill.\nUp down.")


def test_xml_reads_no_other_file(write, read):
    secret = write({"secret.txt": "Hidden words"}, "private") / "secret.txt"
    xml = f'<!DOCTYPE TEI [<!ENTITY x SYSTEM "{secret.as_uri()}">]><TEI><p>A &x;</p></TEI>'
    reading = read(write({"a.xml": xml}))
    assert reading.documents == []
    assert "Entity 'x' not defined" in reading.rejections[0].reason


@pytest.mark.parametrize(
    "xml",
    [
        "<TEI>" + "<p>" * 5000 + "Deep" + "</p>" * 5000 + "</TEI>",
        '<!DOCTYPE TEI [<!ENTITY e0 "ha">'
        + "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
        + "]><TEI><p>&e10;</p></TEI>",
        "<TEI><p>Cut off",
        "<html><p>Other</p></html>",
    ],
    ids=["deep", "expanding", "cut", "other"],
)
def test_unreadable_xml_is_rejected(read_file, xml):
    reading = read_file("a.xml", xml)
    assert reading.documents == []
    assert "XML" in reading.rejections[0].reason


@pytest.mark.parametrize("name", ["a.mrg", "a.txt"])
def test_trees_keep_their_numbers_and_lines(read_file, name):
    reading = read_file(name, f"{TREE}\n(())\n(ROOT (S (NP (DT A)\n(TOP (X (-LRB- () (NN b\\)))")
    [document] = reading.documents
    assert document.trees == [
        (1, "I go . ", "(ROOT (S (NP (PRP I)) (VP (VBP go))) (. .))"),
        (4, "( b\\ ", "(ROOT (X (-LRB- -LRB-) (NN b\\)))"),
    ]
    assert document.text == "I go .\n( b\\"
    assert [(item.line, item.lost) for item in reading.rejections] == [
        (4, "sentence"),
        (5, "sentence"),
    ]


def test_brackets_that_a_tree_spells_out_are_brackets_in_its_text(read_file):
    tree = "(S (LS -LRB-a-RRB-) (-LRB- -LSB-) (UH :--RRB-))"
    assert read_file("a.mrg", tree).documents[0].text == "(a) [ :-)"


def test_a_new_format_needs_only_a_module_and_its_line(tmp_path):
    """In a copy of the package, with a suffix that is otherwise refused."""
    copy = tmp_path / "nld_dask"
    shutil.copytree(
        Path(corpus.__file__).parents[1], copy, ignore=shutil.ignore_patterns("weights", "__py*")
    )
    (copy / "reading/readers/shouted.py").write_text(
        "from nld_dask.reading.records import Content\n"
        "def read(data, kind): return Content(data.decode().upper())"
    )
    listed = copy / "reading/formats.py"
    line = 'DOCUMENTS = {"wps": Reader("shouted", "wps"),'
    listed.write_text(listed.read_text().replace("DOCUMENTS = {", line))
    (tmp_path / "texts/Thai").mkdir(parents=True)
    (tmp_path / "texts/Thai/a.wps").write_text("Hello")
    script = """if True:
        from nld_dask.reading import read_corpus
        assert read_corpus("texts").documents[0][:3] == ("Thai/a", "HELLO", "Thai")
    """
    subprocess.run([sys.executable, "-c", script], check=True, cwd=tmp_path, timeout=120)


def test_prose_that_opens_with_brackets_is_not_a_tree(read_file):
    text = "((Laughs)) Well, I went there (last year) and it was not what I had hoped for."
    assert read_file("a.txt", text).documents[0].text == text


def test_deep_and_wide_trees(read_file):
    deep, wide = "(S " * 600 + "(NN a)" + ")" * 600, "(S" + " (NN a)" * 1500 + ")"
    trees = read_file("a.mrg", f"{deep}\n{wide}").documents[0].trees
    assert [sentence.tree for sentence in trees] == [f"(ROOT {deep})", f"(ROOT {wide})"]


def test_a_real_file_with_unbalanced_brackets(shared, read):
    reading = read(shared / "treebanks/masc/enron-thread-159550.mrg")
    assert reading.rejections
    assert len(reading.documents[0].trees) > 10 * len(reading.rejections)


def test_files_past_the_limit_are_refused(write, read, monkeypatch):
    monkeypatch.setattr(formats, "MAX_DOCUMENT_BYTES", formats.MEGABYTE)
    large = b"a " * formats.MEGABYTE
    folder = write({"a.txt": large, "b.txt.gz": gzip.compress(large), "c.txt": "Fine."})
    archive = write({"all.zip": zipped({"a.txt": large, "c.txt": "Fine."})}, "other") / "all.zip"
    for url, refused in ((folder, 2), (archive, 1)):
        reading = read(url)
        assert [document.id for document in reading.documents] == ["c"]
        assert ["limit of 1 MB" in item.reason for item in reading.rejections] == [True] * refused
    monkeypatch.setattr(formats, "MAX_ARCHIVE_BYTES", formats.MEGABYTE)
    with pytest.raises(NldError, match="unpacks to more than 1 MB"):
        read(archive)


def test_reading_stays_light(write):
    """A file that unpacks to 8 GB is refused in little memory, and no heavy library is loaded."""
    huge = gzip.compress(b"a" * (8 << 20)) * 1024
    folder = write({"huge.txt.gz": huge, "a.txt": "Fine."})
    script = f"""if True:
        import sys, tracemalloc
        from nld_dask import reading as corpus
        from nld_dask.corpus.profiles import profile
        from nld_dask.corpus.reviewing import review
        assert not {{"bs4", "lxml", "openpyxl"}} & set(sys.modules)
        tracemalloc.start()
        reading = corpus.read_corpus({str(folder)!r})
        assert tracemalloc.get_traced_memory()[1] < 32 << 20
        assert "limit of 64 MB" in reading.rejections[0].reason
        corpus.documents_to_table(reading.documents)
        review(profile(reading.documents), reading.rejections).render()
        assert not {{"numba", "scipy"}} & set(sys.modules)
    """
    subprocess.run([sys.executable, "-c", script], check=True, timeout=120)


def test_records_survive_their_tables(write, read):
    reading = read(write({"A/a.mrg": TREE, "B/é.txt": "Café.", "B/empty.txt": ""}))
    [parsed, raw] = corpus.documents_to_table(reading.documents).to_pylist()
    assert (
        raw.items()
        <= reading.documents[1]._replace(clues=[], further=[], removed=[])._asdict().items()
    )
    assert parsed["trees"] == [sentence._asdict() for sentence in reading.documents[0].trees]
    table = remarks_to_table(reading)
    doubled = remarks_from_table(pa.concat_tables([table, remarks_to_table(Reading()), table]))
    assert doubled == Reading([], reading.rejections * 2, reading.notices * 2)


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.docx", docx("<w:p><w:r><w:t>Plain.</w:t></w:r></w:p>")),
        ("a.zip", zipped({"A/a.txt": "One.", "B/b.txt": "Two.", "who.csv": "file,label\na,X"})),
        ("a.csv", b'id,sentence,tree\na,1,(S (NN Hi))\na,2,"(S (NN Ho)\n(NN x))"\n'),
        ("a.txt.gz", gzip.compress(b"Some text.", mtime=0)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_file_is_read_listed_or_refused_in_one_line(read_file, name, data):
    generator = random.Random(0)
    for _ in range(150):
        at = generator.randrange(len(data))
        damaged = data[:at] + generator.randbytes(generator.randrange(2)) + data[at + 1 :]
        try:
            reading = read_file(name, damaged)
            outcomes = [item.id for item in reading.documents]
            outcomes += [item.reason for item in reading.rejections]
        except NldError as error:
            outcomes = [str(error)]
        assert outcomes
        assert "\n" not in "".join(outcomes)
