import gzip
import os
import pickle
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import fsspec
import pytest

from nld_dask.base.errors import NldError
from nld_dask.reading import CorpusOptions, find_sources, read_sources
from nld_dask.reading.layouts import Layout, by_pattern
from nld_dask.reading.releases import LAYOUTS

FILES = {
    "French/a [1]*.txt": "One.",
    "French/zoë/b.txt.gz": gzip.compress(b"Two."),
    "Thai/a.TXT": "Three.",
    "new.txt": "Four.",
}
EXPECTED = {
    "French/a [1]*": ("French", None),
    "French/zoë/b": ("French", "French/zoë"),
    "Thai/a": ("Thai", None),
    "new": (None, None),
}
LITTER = [".DS_Store", "French/._a.txt", "French/~$a.docx", "Thai/a.txt~", "Thai/Thumbs.db"]
LITTER += ["__MACOSX/Thai/a.txt", ".git/HEAD", "Thai/#a.txt#", "out/.nld", "out/model/x.json"]


def places(reading):
    return {document.id: (document.label, document.group) for document in reading.documents}


def texts(*names):
    return dict.fromkeys(names, "Some text.")


def test_a_folder_for_each_label_without_litter(write, read):
    reading = read(write(FILES | texts(*LITTER, "README.md"), "my [corpus]"))
    assert places(reading) == EXPECTED
    assert reading.rejections == []
    assert [notice.source for notice in reading.notices] == ["", "README.md"]


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar", "xztar"])
@pytest.mark.parametrize("wrapped", [False, True])
def test_an_archive_reads_like_its_folder(write, read, tmp_path, kind, wrapped):
    folder = write(FILES | texts(*LITTER))
    place = (tmp_path, "corpus") if wrapped else (folder,)
    archive = shutil.make_archive(str(tmp_path / "packed"), kind, *place)
    assert read(archive).documents == read(folder).documents


def test_other_file_systems(write, read, tmp_path):
    folder = write(FILES | texts(*LITTER))
    root = f"memory://{tmp_path.name}"
    for path in filter(os.path.isfile, folder.rglob("*")):
        fsspec.filesystem("memory").pipe_file(
            f"{root}/{path.relative_to(folder)}", path.read_bytes()
        )
    assert read(root).documents == read(folder).documents


def test_a_table_on_a_web_server(write, read):
    pytest.importorskip("aiohttp")
    handler = partial(SimpleHTTPRequestHandler, directory=write({"a.csv": "label,text\nA,Hi."}))
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            reading = read(f"http://127.0.0.1:{server.server_port}/a.csv?download=1")
        finally:
            server.shutdown()
    assert places(reading) == {"1": ("A", None)}


def test_slices_of_the_sources_give_the_whole(write, read):
    folder = write(FILES | {"Thai/empty.txt": ""})
    options = CorpusOptions()
    sources = pickle.loads(pickle.dumps(find_sources(str(folder), options)))
    parts = [read_sources([source], options) for source in sources]
    for field in ("documents", "rejections", "notices"):
        joined = [item for part in parts for item in getattr(part, field)]
        assert joined == getattr(read(folder), field)


def test_a_stamp_changes_with_all_that_its_document_depends_on(write):
    folder = write(texts("a.txt", "b.txt", "c.txt") | {"list.csv": "file,label\na,X\nb,Y\nc,Y"})

    def stamps(**options):
        return [source.stamp for source in find_sources(str(folder), CorpusOptions(**options))]

    before = stamps()
    assert stamps() == before
    assert not set(stamps(labels=["X"])) & set(before)
    write({"b.txt": "Some other text.", "list.csv": "file,label\na,X\nb,Y\nc,Z"})
    assert [old == new for old, new in zip(before, stamps(), strict=True)] == [True, False, False]


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["Austen_Emma", "Bulwer-Lytton_A_Story"], [("Austen", None), ("Bulwer-Lytton", None)]),
        (["Jane_Austen_-_Emma", "Scott_-_Rob_Roy"], [("Jane Austen", None), ("Scott", None)]),
        (["A_Emma_1", "A_Emma_2", "B_Kim"], [("A", "A/Emma"), ("A", "A/Emma"), ("B", None)]),
        (["A_essay_1", "B_essay_1"], [("A", None), ("B", None)]),
        (["Bleak_House", "Hard_Times", "The_Warden"], [(None, None)] * 3),
        (["essay_1", "essay_2"], [(None, None)] * 2),
        (["s1_essay", "s2_essay"], [(None, None)] * 2),
        (["test/A/x", "train/A/y", "train/B/z"], [("A", None), ("A", None), ("B", None)]),
        (["primary_set/A_x", "secondary_set/B_y"], [("A", None), ("B", None)]),
        (["data/A/x", "data/B/y"], [("A", None), ("B", None)]),
        (["A/x", "A/y"], [("A", None)] * 2),
        (["A/x", "Unknown/y"], [("A", None), (None, None)]),
    ],
)
def test_labels_from_paths(write, read, names, expected):
    folder = write(texts(*(f"{name}.txt" for name in names)))
    assert list(places(read(folder)).values()) == expected


def test_a_pattern(write, read):
    folder = write(texts("fr-w1-cars.txt", "other.txt"))
    pattern = r"(?P<label>\w+)-(?P<group>\w+)-(?P<topic>\w+)"
    fields = [document[2:5] for document in read(folder, pattern=pattern).documents]
    assert fields == [("fr", "w1", "cars"), (None, None, None)]
    with pytest.raises(NldError, match="matches no file"):
        read(folder, pattern="(?P<label>zz)")
    with pytest.raises(ValueError, match="the nearest is 'label'"):
        CorpusOptions(pattern="(?P<lable>.)")


def test_one_file_is_one_unlabelled_document_with_the_text_it_has_in_a_batch(write, read):
    folder = write({"A_x.txt": "It’s  one - two.\r\n".encode("cp1252"), "B_y.txt": "Other."})
    [alone] = read(folder / "A_x.txt").documents
    assert alone == read(folder).documents[0]._replace(label=None)


def test_bad_files_are_listed_and_the_rest_are_read(write, read):
    bad = {"A/empty.txt": "", "A/stars.txt": "*** ???", "A/scan.pdf": "%PDF", "B/x.docx": "no"}
    bad |= {"B/cut.txt.gz": gzip.compress(b"Hello there")[:-9], "B/image.txt": b"\x89PNG\0\0\0IHDR"}
    folder = write(bad | texts("A/good.txt", "A/good.md", "B/good.txt"))
    (folder / "B/link.txt").symlink_to("nowhere")
    (folder / "B/loop").symlink_to(folder)
    reading = read(folder)
    assert list(places(reading)) == ["A/good.md", "A/good.txt", "B/good"]
    assert {rejection.source for rejection in reading.rejections} == {*bad, "B/link.txt"}


def test_a_file_name_that_is_not_utf8(write, read):
    folder = write(texts(os.fsdecode(b"caf\xe9.txt"), "zoe\u0308.txt"))
    assert list(places(read(folder))) == ["café", "zoë"]


def test_what_is_no_corpus(write, read, tmp_path):
    with pytest.raises(NldError, match="no such file or folder"):
        read(tmp_path / "absent")
    with pytest.raises(NldError, match="no texts, trees or tables"):
        read(write({"photo.png": "x"}))
    with pytest.raises(NldError, match="a run or a store"):
        read(write(texts(".nld", "a.txt"), "run"))
    with pytest.raises(NldError, match="not a zip file"):
        read(write(texts("a.zip")) / "a.zip")


def test_a_metadata_table(write, read):
    table = "No;Text file;L1;Writer;Year\n1;A.txt;Thai;w1;1\n2;texts\\b;Greek;w2;1\n"
    table += "3;gone.txt;Greek;w3;1\n4;old.txt;Thai;w4;0"
    folder = write(texts(*(f"texts/{name}.txt" for name in ["a", "b", "new", "old"])))
    write({"who.csv": table})
    reading = read(folder, where={"year": 1})
    assert list(places(reading).values()) == [("Thai", "w1"), ("Greek", "w2"), (None, None)]
    assert [item[:3] for item in reading.rejections] == [("who.csv", 4, "gone.txt")]
    outside = write({"who.csv": table}, "elsewhere") / "who.csv"
    assert places(read(folder / "texts", metadata=str(outside)))["b"] == ("Greek", "w2")


def test_metadata_that_contradicts_itself(write, read):
    with pytest.raises(NldError, match="line 3 disagrees"):
        read(write(texts("a.txt") | {"m.csv": "file,label\na.txt,X\na.txt,Y"}))


def test_predictions_left_in_the_folder_are_not_labels(write, read):
    folder = write(texts("a.txt") | {"out.csv": "id,label,probability,decided\na,X,0.9,True"})
    assert places(read(folder)) == {"a": (None, None)}


def test_a_folder_of_tables(write, read):
    folder = write({"train.csv": "id,label,text\n1,A,Hi", "dev.csv": "id,label,text\n1,B,Ho"})
    assert places(read(folder)) == {"dev/1": ("B", None), "train/1": ("A", None)}


def test_icle(write, read):
    essays = {
        "BGSU1003.txt": "<ICLE-BG-SUN-0003.1>\r\nOne.",
        "FRUC1027.txt": "<ICLE-FR-UCL-0027.2>\r\nTwo.",
    }
    assert [item[1:3] for item in read(write(essays)).documents] == [("One.", "BG"), ("Two.", "FR")]
    table = "File name,Native language,Title\nBGSU1003,Bulgarian,Money\nFRUC1027,French,Europe"
    document = read(write({"metadata.csv": table})).documents[1]
    assert document[:5] == ("FRUC1027", "Two.", "French", None, "Europe")


@pytest.mark.parametrize(
    "indexes",
    [
        {"index.csv": "Filename,Prompt,Language,Score Level\n88.txt,P6,KOR,high\n9.txt,P1,DEU,low"},
        {"index-training.csv": "88.txt,P6,KOR,high", "index-dev.csv": "9.txt,P1,DEU,low"},
    ],
)
def test_toefl11(write, read, indexes):
    essays = {"responses/original/88.txt": "It's.", "responses/tokenized/88.txt": "It 's ."}
    essays |= texts("responses/original/9.txt", "prompts/P1.txt")
    reading = read(write({f"data/text/{name}": text for name, text in (essays | indexes).items()}))
    assert [document[:6] for document in reading.documents] == [
        ("88", "It's.", "KOR", None, "P6", "high"),
        ("9", "Some text.", "DEU", None, "P1", "low"),
    ]


def test_icnale(write, read):
    plain = ["WE_CHN_PTJ0_001_B1_1.txt", "WE_CHN_SMK0_001_B1_1.txt", "W_ENS_PTJ0_001_XX_1.txt"]
    names = [f"{folder}/{name}" for folder in ("Unmerged/Classified", "Tagged") for name in plain]
    reading = read(write(texts(*names, f"Unmerged/All/{plain[0]}", "Merged/WE_CHN_PTJ0_B1_1.txt")))
    assert all(document.source.startswith("Unmerged") for document in reading.documents)
    assert [document[2:6] for document in reading.documents] == [
        ("CHN", "CHN_001", "PTJ", "B1_1"),
        ("CHN", "CHN_001", "SMK", "B1_1"),
        ("ENS", "ENS_001", "PTJ", "XX_1"),
    ]


def test_fce(write, read):
    script = """<learner><head><candidate><personnel><language>Thai</language></personnel>
    <score>28.00</score></candidate><text><answer1><exam_score>2.3</exam_score><coded_answer>
    <p>It <NS><i>depend <NS><i>of</i><c>on</c></NS></i><c>needs</c></NS>
    <NS><c>the</c></NS> rain.</p>
    </coded_answer></answer1><answer2><coded_answer><p>Bye</p></coded_answer></answer2></text>
    </head></learner>"""
    scripts = dict.fromkeys(
        ["dataset/0100_2000_6/doc1.xml", "outliers/0100_2000_6/doc2.xml"], script
    )
    folder = write(scripts | texts("prompts/0100_2000_6.xml"))
    for url in (folder, folder / "dataset"):
        assert [document[:6] for document in read(url).documents] == [
            ("doc1", "It depend of rain.\nBye", "Thai", "doc1", "0100_2000_6", "28")
        ]


def test_a_new_layout_needs_only_its_line(write, read, monkeypatch):
    layout = Layout("mail", partial(by_pattern, pattern=r"(?P<label>\w+)@"), lambda contents: False)
    monkeypatch.setitem(LAYOUTS, "mail", layout)
    assert places(read(write(texts("ann@1.txt")), layout="mail")) == {"ann@1": ("ann", None)}
    with pytest.raises(ValueError, match="the nearest is 'mail'"):
        CorpusOptions(layout="male")


def test_json_metadata_that_contradicts_itself_is_not_passed_over(write, read):
    rows = '[{"file": "a.txt", "label": "X"}, {"file": "a.txt", "label": "Y"}]'
    folder = write(texts("a.txt", "b.txt", "notes.json") | {"editor.json": '{"width": 80}'})
    assert len(read(folder, label_column="label").documents) == 2
    with pytest.raises(NldError, match=r"m\.json: line 2 disagrees"):
        read(write({"m.json": rows}))


def test_a_zip_archive_that_is_written_again_is_read_again(write, read, tmp_path):
    for names in (["a.txt"], ["b.txt", "c.txt"]):
        folder = write({name: f"In {name}" for name in names}, names[0])
        archive = shutil.make_archive(str(tmp_path / "packed"), "zip", folder)
        os.utime(archive, (len(names), len(names)))
        assert read(archive).documents == read(folder).documents


def test_a_failing_store_stops_the_reading_and_rejects_nothing(tmp_path, monkeypatch):
    store = fsspec.filesystem("memory")
    store.pipe_file(f"/{tmp_path.name}/a.txt", b"Some text.")
    sources = find_sources(f"memory://{tmp_path.name}", CorpusOptions())

    def fail(*arguments):
        raise TimeoutError("timed out")

    monkeypatch.setattr(type(store), "cat_file", fail)
    with pytest.raises(NldError, match=r"cannot read a\.txt: timed out"):
        read_sources(sources, CorpusOptions())


def test_a_failing_store_does_not_cost_the_labels_of_a_json_table(tmp_path, monkeypatch):
    store = fsspec.filesystem("memory")
    store.pipe_file(f"/{tmp_path.name}/a.txt", b"Some text.")
    store.pipe_file(f"/{tmp_path.name}/m.json", b'[{"file": "a.txt", "label": "X"}]')

    def fail(*arguments):
        raise TimeoutError("timed out")

    monkeypatch.setattr(type(store), "cat_file", fail)
    with pytest.raises(NldError, match=r"cannot read m\.json: timed out"):
        find_sources(f"memory://{tmp_path.name}", CorpusOptions())


def test_a_pattern_keeps_its_groups_beside_a_table_of_labels(write, read):
    folder = write(texts("X_w1_t1.txt", "X_w2_t2.txt") | {"m.csv": "file,label\nX_w1_t1,Thai"})
    pattern = r"(?P<label>X)_(?P<group>w\d)_(?P<topic>t\d)"
    found = read(folder, metadata="m.csv", pattern=pattern).documents
    assert [item[2:5] for item in found] == [("Thai", "w1", "t1"), (None, "w2", "t2")]


def test_folders_keep_their_writers_beside_a_table_with_the_same_labels(write, read):
    names = "fr/ann/a.txt", "fr/ann/b.txt", "th/noi/c.txt"
    table = "file,label\nfr/ann/a.txt,French\nfr/ann/b.txt,French\nth/noi/c.txt,Thai"
    found = read(write(texts(*names) | {"m.csv": table})).documents
    assert [item[2:4] for item in found] == [*[("French", "fr/ann")] * 2, ("Thai", "th/noi")]
