import random
from importlib.resources import files
from itertools import combinations

import pandas as pd
import pytest

from nld_dask.base.errors import NldError
from nld_dask.corpus.profiles import profile
from nld_dask.corpus.reviewing import review
from nld_dask.reading import CorpusOptions, Document, Rejection

GERMAN = "Am Morgen ging sie mit ihrem Bruder in den Wald, um dort Pilze zu suchen. " * 3


@pytest.fixture
def documents(essay):
    return [Document(f"d{n:02}", essay(n), "AB"[n % 2]) for n in range(40)]


def kinds(result, severity="warning"):
    return {finding.kind for finding in result.findings if finding.severity == severity}


def units(result):
    return dict(zip(result.table["id"].to_pylist(), result.table["unit"].to_pylist(), strict=True))


def edited(text, share, seed):
    generator = random.Random(seed)
    return " ".join("new" if generator.random() < share else word for word in text.split())


def test_a_sound_corpus(documents):
    result = review(profile(documents))
    assert result.findings == []
    assert result.counts[0] == ("A", 20, 20, 20, 2400, 120, 120, 120)
    assert result.render().startswith("40 documents, 2 labels, 4,800 words")


def test_the_sample(check):
    result = check(files("nld_dask") / "sample" / "essays.csv")
    assert result.findings == []
    assert [row[:4] for row in result.counts] == [
        (label, 12, 6, 6) for label in ("German", "Japanese", "Spanish")
    ]


def test_spellings_of_a_label_are_one(write, check, essay):
    labels = ["French", " French ", "french", "French.", "Ｆｒｅｎｃｈ", "NA"]
    table = "label,text\n" + "".join(f'"{label}",{essay(n)}\n' for n, label in enumerate(labels))
    result = check(write({"a.csv": table}))
    assert [row[:2] for row in result.counts] == [("French", 5), ("NA", 1)]
    assert "books or documents: 'NA'" in result.render()


def test_units_join_groups_copies_revisions_and_excerpts(documents, essay):
    book = essay("book", 20_000)
    documents[0] = documents[0]._replace(group="Ann")
    documents += [
        Document("e-same-writer", essay("other"), "A", "ann"),
        Document("f-copy", essay("other").upper(), "B"),
        Document("g-revision", edited(essay(3), 0.04, 1), "B"),
        Document("h-book", book, "A"),
        Document("i-excerpt", " ".join(book.split()[5000:6000]), "A"),
        Document("j-same-prompt", essay(5)[:150] + " " + essay("own"), "B"),
    ]
    result = review(profile(documents))
    assert {name: unit for name, unit in units(result).items() if name != unit} == {
        "e-same-writer": "d00",
        "f-copy": "d00",
        "g-revision": "d03",
        "i-excerpt": "h-book",
    }
    assert kinds(result) == {"duplicate", "duplicate-labels", "near-duplicate"}
    random.Random(0).shuffle(documents)
    assert review(profile(documents)) == result


def test_many_near_copies_are_one_unit(essay):
    copies = [Document(f"d{n}", edited(essay(0), 0.02, n)) for n in range(500)]
    assert len(set(units(review(profile(copies))).values())) == 1


@pytest.mark.parametrize("seed", range(3))
def test_units_agree_with_comparing_all_pairs(essay, seed):
    generator = random.Random(seed)
    texts = [
        edited(
            essay(n % 30, generator.choice([150, 300, 900])), generator.choice([0, 0.02, 0.5]), n
        )
        for n in range(90)
    ]
    found = units(review(profile(Document(f"{n:02}", text) for n, text in enumerate(texts))))
    runs = [set(zip(*(text.split()[at:] for at in range(5)), strict=False)) for text in texts]
    close = 0
    for a, b in combinations(range(90), 2):
        shared = len(runs[a] & runs[b]) / min(len(runs[a]), len(runs[b]))
        close += shared > 0.8
        if shared > 0.8 or shared < 0.15:
            assert (found[f"{a:02}"] == found[f"{b:02}"]) == (shared > 0.8)
    assert close > 10


def test_every_problem_is_found_at_once(documents, essay):
    documents = [
        item._replace(topic=f"on {item.label}", level=item.label * 2) for item in documents
    ]
    documents[:2] = [document._replace(group="Ann") for document in documents[:2]]
    documents += [
        Document("german", GERMAN, "A"),
        Document("brief", "Itâ€™s brief.", "B"),
        *(Document(f"p{n}", essay(f"p{n}"), "Polish") for n in range(5)),
        Document("slip", essay("slip"), "Polsih"),
    ]
    result = review(profile(documents), [Rejection("a.txt", 3, "a", "empty")])
    assert kinds(result, "error") == set()
    general = {"not-english", "short", "garbled", "rejected"}
    assert {finding.kind for finding in result.relevant(labels=False)} == general
    assert kinds(result) - general == {
        "group-labels",
        "topic-predicts-label",
        "level-predicts-label",
        "not-evaluable",
        "misspelt-label",
    }
    assert "a.txt:3: empty" in result.render()


@pytest.mark.parametrize("topic", [lambda n: str(n), lambda n: str(n // 2 % 4)])
def test_unique_or_balanced_topics_predict_nothing(documents, topic):
    documents = [document._replace(topic=topic(n)) for n, document in enumerate(documents)]
    assert review(profile(documents)).findings == []


def test_one_book_for_each_label_can_be_trained_on_but_not_evaluated(documents):
    result = review(profile(document._replace(group=document.label) for document in documents))
    result.raise_errors(labels=True)
    assert "books or documents: 'A', 'B'" in result.render()


@pytest.mark.parametrize(("label", "message"), [(None, "no document has"), ("A", "only one label")])
def test_labels_matter_only_to_commands_that_need_them(documents, label, message):
    result = review(profile(document._replace(label=label) for document in documents))
    result.raise_errors(labels=False)
    with pytest.raises(NldError, match=message):
        result.raise_errors(labels=True)


def test_a_large_share_of_bad_input_stops_a_run(documents):
    bad = [Rejection(f"{n}.pdf", None, str(n), "a format that is not read") for n in range(30)]
    assert kinds(review(profile(documents), bad[:10]), "error") == set()
    assert (
        kinds(review(profile(documents), bad, options=CorpusOptions(max_rejected=0.5)), "error")
        == set()
    )
    with pytest.raises(NldError, match=r"30 of 70 documents could not be read.*0\.pdf \(a format"):
        review(profile(documents), bad).raise_errors(labels=False)
    with pytest.raises(NldError, match=r"no document could be read: 0\.pdf"):
        review(profile([]), bad[:1]).raise_errors(labels=False)


def test_other_errors(documents):
    german = profile([Document("a", GERMAN)])
    assert "not-english" in kinds(review(german), "error")
    assert "duplicate-id" in kinds(review(profile([*documents, documents[0]])), "error")
    options = CorpusOptions(labels=["a", "B", "C"])
    assert kinds(review(profile(documents), options=options), "error") == {"absent-label"}


def test_a_name_is_one_label_with_the_surname_first_or_last(essay):
    labels = ["Ann Writer", "Ann Writer", "Writer, Ann", "Other, Bo", "A B", "B A"]
    result = review(profile([Document(f"d{n}", essay(n), it) for n, it in enumerate(labels)]))
    assert result.labels == ["A B", "Ann Writer", "B A", "Other, Bo"]
    assert "'Writer, Ann' as 'Ann Writer'" in result.render()


def test_the_index_of_a_dataframe_is_not_an_unused_column(check, essay, tmp_path):
    table = pd.DataFrame({"text": [essay(1), essay(2), essay(3)], "label": list("ABA")}, [5, 2, 9])
    table.to_parquet(tmp_path / "essays.parquet")
    assert "not used" not in check(tmp_path / "essays.parquet").render()


@pytest.mark.parametrize(("writers", "is_template"), [(10, True), (1, False)])
def test_a_task_left_in_many_writers_texts_is_a_warning(documents, writers, is_template):
    task = "Write a story about something that happened to you, in between 120 and 180 words."
    documents[:10] = [
        document._replace(text=f"My story\n{task}\n{document.text}", group=f"w{at % writers}")
        for at, document in enumerate(documents[:10])
    ]
    found = [note for note in review(profile(documents)).findings if note.kind == "template"]
    assert [note.message[:12] for note in found] == ["10 documents"] * is_template
    assert all("paragraph 2 of d00" in note.message for note in found)


def test_the_pattern_that_is_offered_for_names_gives_their_labels(check, write, essay):
    folder = write({"Jane Austen - Emma.txt": essay(1), "old/Scott - 1819 - Ivanhoe.txt": essay(2)})
    [note] = [note for note in check(folder, layout="unlabelled").findings if note.about_labels]
    assert check(folder, pattern=note.message.split('"')[1]).labels == ["Jane Austen", "Scott"]
