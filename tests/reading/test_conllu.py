import gzip
import random
import unicodedata
import zipfile

import pytest

from nld_dask.corpus.profiles import profile
from nld_dask.corpus.reviewing import review
from nld_dask.reading import CorpusOptions, read_corpus
from nld_dask.reading.cleaning import clean
from nld_dask.reading.records import Document
from tests.dependency_trees import EXAMPLE, essay, treebank


def read(path, **options):
    return read_corpus(str(path), CorpusOptions(**options))


def described(reading):
    return [(it.id, it.label, it.group, len(it.trees)) for it in reading.documents]


def saved(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode() if isinstance(text, str) else text)
    return folder


def test_comments_give_the_documents_and_their_fields(tmp_path):
    path = saved(tmp_path, {"all.conllu": treebank(1)}) / "all.conllu"
    assert described(read(path)) == [
        (f"{label}-0{task}", label, f"{label}0", 12) for label in ("de", "es") for task in "ab"
    ]
    chosen = read(path, label_column="writer", where={"l1": "es"})
    assert [it.label for it in chosen.documents] == ["es0", "es0"]


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("a.txt", str.encode),
        ("a.txt", lambda text: text.encode("utf-16")),
        ("a.conllu", lambda text: text.replace("\n", "\r\n").encode("utf-8-sig")),
        ("a.conllu", lambda text: text.encode("windows-1252")),
        ("a.conllu", lambda text: unicodedata.normalize("NFD", text).encode()),
        ("a.conllu.gz", lambda text: gzip.compress(text.encode())),
        ("a.conll", lambda text: text.replace("\n\n", "\n").rstrip().encode()),
        ("a.conllu", lambda text: text.replace("\n\n", "\n\t\t\n \n").encode()),
    ],
)
def test_a_file_as_users_save_it_reads_like_a_clean_one(tmp_path, name, save):
    text = treebank(1) + EXAMPLE + "1\tCafé\t_\tNOUN\t_\t_\t0\troot\t_\t_\n\n"
    saved(tmp_path, {"clean.conllu": text, name: save(text)})
    found, expected = (
        [(it.id, it.label, it.text, it.trees) for it in read(tmp_path / own).documents]
        for own in (name, "clean.conllu")
    )
    assert found == expected


def test_folders_and_archives_label_their_files_and_the_author_becomes_the_group(tmp_path):
    files = {f"{it}/one.conllu": f"# author = Ann {it}\n{essay(it, 0)}" for it in ("de", "es")}
    with zipfile.ZipFile(tmp_path / "corpus.zip", "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    expected = [(f"{it}/one", it, f"Ann {it}", 12) for it in ("de", "es")]
    assert described(read(saved(tmp_path / "corpus", files))) == expected
    assert described(read(tmp_path / "corpus.zip")) == expected


def test_with_no_newdoc_a_change_of_id_starts_a_document(tmp_path):
    text = "".join(f"# doc_id = {it}\n# speaker = {at}\n{EXAMPLE}" for at, it in enumerate("xxy"))
    found = read(saved(tmp_path, {"a.conllu": text}) / "a.conllu")
    assert described(found) == [("x", None, None, 2), ("y", None, None, 1)]


def test_valicos_layout_is_read_from_its_sentence_ids(tmp_path):
    ids = "1-01_fr-3", "1-02a_fr-3", "2-01_de-1"
    text = "# newdoc id = x\n" + "".join(f"# sent_id = {it}\n{EXAMPLE}" for it in ids)
    files = {"it_valico-ud-test.conllu": text, "stats.xml": "<a>b</a>", "CONTRIBUTING.md": "Do."}
    found = read(saved(tmp_path, files | {"not-to-release/it_thvalico-ud-test.conllu": text}))
    assert [(it.label, it.level, len(it.trees)) for it in found.documents] == [
        ("fr", "3", 2),
        ("de", "1", 1),
    ]


def test_a_broken_line_is_reported_with_its_file_and_number(tmp_path):
    text = EXAMPLE + EXAMPLE.replace("\t3\tnsubj", " 3 nsubj") + EXAMPLE
    found = read(saved(tmp_path, {"a.conllu": text}))
    assert [(it.source, it.line, it.lost) for it in found.rejections] == [
        ("a.conllu", 13, "sentence")
    ]
    assert [sentence.number for sentence in found.documents[0].trees] == [1, 3]


def test_text_without_spaces_has_a_length_and_its_excerpts_are_found():
    rng = random.Random(0)
    first, other = ("".join(chr(0x4E00 + rng.randrange(900)) for _ in range(400)) for _ in "ab")
    texts = [first, other, "你好" + first[101:300]]
    profiles = profile(Document(f"text {name}", it) for name, it in zip("abc", texts, strict=True))
    table = review(profiles, options=CorpusOptions(group_column="")).table
    assert table["words"].to_pylist() == [400, 400, 201]
    assert table["unit"].to_pylist() == ["text a", "text b", "text a"]


@pytest.mark.parametrize(
    ("text", "cleaned"),
    [
        ("Il dit « oui » et part.", 'Il dit "oui" et part.'),
        ("Er sagte »ja« und »nein« dazu.", 'Er sagte "ja" und "nein" dazu.'),
        ("他说，好。你呢？", "他说，好。你呢？"),
        ("من می\u200cروم", "من می\u200cروم"),
    ],
)
def test_cleaning_respects_other_languages(text, cleaned):
    assert clean(text) == cleaned


def test_spacys_tokens_of_white_space_are_no_words(read_file):
    def sentence(text, *words):
        lines = (
            f"{at}\t{form}\t_\t{tag}\t_\t_\t{head}\t{relation}\t_\t_\n"
            for at, (form, tag, head, relation) in enumerate(words, 1)
        )
        return read_file("a.conllu", f"# text = {text}\n{''.join(lines)}\n").documents

    spaced = ("It", "PRON", 2, "nsubj"), (" ", "SPACE", 3, "dep"), ("rained", "VERB", 0, "root")
    plain = ("It", "PRON", 2, "nsubj"), ("rained", "VERB", 0, "root")
    assert sentence("It  rained", *spaced) == sentence("It rained", *plain)
