"""No writer is on both sides of a split, however the corpus names and spreads the writers."""

import itertools
import random
import re

import numpy as np
import pyarrow as pa
import pytest

from nld_dask.analyses.classify.learning import Evaluation, make_folds
from nld_dask.base.errors import NldError
from nld_dask.corpus.profiles import profile
from nld_dask.corpus.reading import as_test_set
from nld_dask.corpus.reviewing import review
from nld_dask.reading import CorpusOptions, Document
from tests.reading.test_tables import delimited

LABELS = ("Chinese", "French", "Thai")
NAMES = str.split("""José Zoë O'Neil Müller Anna Bo Chidi Dara Emre Farah Goran Hana Ivo Jun
Kofi Lena
Mina Noor Omar Pia Quinn Rui Sana Tomas Uma Vera Wen Ximena Yara Zeki Łukasz Søren Aiko Bruno
Carla Dmitri""")
TOPICS = ("holiday", "school", "dogs", "cars")


def text(*seed):
    """The first word tells the writer."""
    return " ".join(f"w{seed[0]}x{'y'.join(map(str, seed[1:]))}z{at}" for at in range(3))


@pytest.fixture
def reviewed(write, read):
    """The review of a corpus and of a test set, each given as files by their names."""
    folders = map(str, itertools.count())

    def reviewed(corpus, test=None, **options):
        readings = [read(write(corpus, next(folders)), **options)]
        if test:
            readings.append(as_test_set(read(write(test, next(folders)), **options)))
        documents = [document for reading in readings for document in reading.documents]
        held_out = [at >= len(readings[0].documents) for at in range(len(documents))]
        profiles = profile(documents).append_column("held_out", pa.array(held_out))
        notices = [notice for reading in readings for notice in reading.notices]
        return review(profiles, notices=notices, options=CorpusOptions(**options))

    return reviewed


def units(result):
    return len(set(result.table["unit"].to_pylist()))


def notes(result, kind):
    return [note for note in result.findings if note.kind == kind]


def table(header, rows, name="a"):
    rows = ([*row, text(name, at)] for at, row in enumerate(rows))
    return delimited([[*header, "text"], *rows])


def named_files(scheme, writers=6, texts=3):
    """`n` numbers the writers of the whole corpus, `k` those of a label, and `t` their texts."""
    files = {}
    for (at, label), k, t in itertools.product(enumerate(LABELS), range(writers), range(texts)):
        n = at * writers + k
        serial = (len(files) * 37) % 997
        fields = {"name": NAMES[n], "topic": TOPICS[t % 4], "letter": "abcdefghi"[t]}
        path = scheme.format(label=label, n=n + 1, k=k + 1, t=t + 1, serial=serial, **fields)
        files[f"{path}.txt"] = text(n, t)
    return files


SCHEMES = str.split("""{label}_S{n:04}_{t} {label}_{n:04}S_{t} {label}_{n}_{t} {label}_{k:03}_{t}
{label}_S{k}_{t} {label}_{t}_S{n:02} {label}_task{t}_{k} {label}_S{n:02}T{t} {label}_{n:03}{letter}
{label}_{name}{t} {label}_{name}_{topic} {label}_{topic}_{name}_{t} {label}_{serial}_{name}
{label}_student_{k}_essay_{t} {label}_{letter}{n:03} {label}_202{t}-03-1{t}_S-{k:02}
{label}_essay_{n:03}_{t} {label}_{topic}_{k} {label}_S{k:02}_{serial} {label}_stu{k:03}_{t}
{label}/S{n:02}_{t} {label}/{name}-{topic} {label}/task{t}/{name} {label}/task{t}/{k}
{label}/{name}/essay{t} {label}/w{k}/{t} {label}/{k}({t}) {label}/201{t}_{k}
{label}/a3f{n}c9e07b_{t}""")


def pasted(result):
    """The setting that a review stops to ask for, if any."""
    asked = [note.message for note in notes(result, "doubtful-writers")]
    found = asked and re.search(r'give --(pattern|group-column) "(.*?)"; otherwise', asked[0])
    return {found[1].replace("-", "_"): found[2]} if found else {}


def as_advised(review_of, *corpora):
    result = review_of(*corpora)
    result = review_of(*corpora, **pasted(result))
    result.raise_errors(labels=True)
    return result


@pytest.mark.parametrize("scheme", SCHEMES)
def test_writers_in_file_names_are_joined_or_the_printed_pattern_joins_them(check, write, scheme):
    result = as_advised(check, write(named_files(scheme)))
    assert [(row.groups, row.units) for row in result.counts] == [(6, 6)] * 3


@pytest.mark.parametrize(
    "scheme",
    [
        "{label}_S{n:04}_{t}",
        "{label}_student_{k}_essay_{t}",
        "{label}/{name}_{t}",
        "{label}/w{k}/{t}",
    ],
)
def test_names_beyond_doubt_need_no_pattern(check, write, scheme):
    assert not pasted(check(write(named_files(scheme))))


@pytest.mark.parametrize("scheme", ["{label}_{k}_{t}", "{label}/{name}-{topic}"])
def test_names_that_only_suggest_writers_stop_an_evaluation_and_warn_others(check, write, scheme):
    result = check(write(named_files(scheme)))
    with pytest.raises(NldError, match=r"may share a writer.*--pattern"):
        result.raise_errors(labels=True)
    assert "joined-writers" in [note.kind for note in result.relevant(labels=False)]
    assert units(result) == 18


def test_a_file_that_was_saved_twice_suggests_no_writer(check, write, essay):
    names = "French/Anne French/Luc French/Paul Thai/Dao Thai/Lek Thai/Nok"
    files = {f"{name} - essay.txt": essay(name) for name in names.split()}
    result = check(write(files | {"French/Anne - essay (1).txt": essay("French/Anne")}))
    assert (notes(result, "doubtful-writers"), units(result)) == ([], 6)


def test_books_are_not_joined_by_their_titles(check, write):
    titles = "A Tale of the Marsh", "A Winter Voyage", "Hard Frost", "Hard Cash", "Bleak Moor"
    others = "The Adventures of a Clerk", "The Adventures of a Crow", "Sir Giles"
    names = [f"First/{title}" for title in titles] + [f"Second/{title}" for title in others]
    result = check(write({f"{name}.txt": text(at) for at, name in enumerate(names)}))
    assert (units(result), pasted(result)) == (8, {})


def reviewed_names(names):
    documents = (Document(it, text(at), it.split("_")[0]) for at, it in enumerate(names))
    return review(profile(documents))


def test_119_essays_by_32_writers(check, write):
    files = {
        f"{LABELS[at % 32 % 3]}_S{at % 32:04}_{at // 32 + 1}.txt": text(at) for at in range(119)
    }
    folder = write(files)
    result = check(folder)
    assert units(result) == 32
    assert "119 documents are taken for the texts of 32 writers" in result.render()
    assert units(check(folder, group_column="")) == 119


def test_a_few_second_texts_are_not_missed():
    names = [f"{LABELS[n % 3]}_S{n:02}" for n in range(12)]
    assert units(reviewed_names([*names, "Chinese_S03_2", "Chinese_S06 (2)", "Thai_S-2b"])) == 12


@pytest.mark.parametrize(
    "scheme",
    str.split("""{label}_{serial} {label}_essay_{serial} {label}_{topic}_{serial}
    {label}/essay{serial}
    {label}_task{t}_{serial} {label}_2019_{serial} {label}_The-{serial}"""),
)
def test_names_that_show_no_writers_join_nothing(scheme):
    result = reviewed_names([name[:-4].replace("/", "_") for name in named_files(scheme)])
    assert (units(result), pasted(result)) == (54, {})


SAME = [
    *(("001", "1"), ("José", "Jose"), ("O'Neil", "O’Neil"), ("O'Neil", "ONEIL"), ("S01", "S-01")),
    *(("Müller", "Mueller"), ("Li, Anna", "anna li"), ("S01", "1"), ("Student 7", "7.0")),
    *(("1,001", "1001"), ("Łukasz", "Lukasz"), ("Chinese_S9", "s9"), ("٧", "7")),
]
DIFFERENT = [("1-11", "11-1"), ("S1", "S10"), ("A1", "B1"), ("李明", "李月"), ("1.5", "15")]


@pytest.mark.parametrize(("first", "second"), SAME + DIFFERENT)
def test_spellings_of_a_writer(first, second):
    documents = Document("a", "One.", "Chinese", first), Document("b", "Two.", "Chinese", second)
    assert units(review(profile(documents))) == (1 if (first, second) in SAME else 2)


def rows(ids):
    return [(name, LABELS[at % 3]) for at, name in enumerate(ids)]


@pytest.mark.parametrize("headers", [("writer", "writer"), ("id", "id"), ("writer", "Kürzel")])
def test_a_writer_of_the_test_set_is_not_trained_on(reviewed, headers):
    corpus = {"a.csv": table([headers[0], "L1"], rows(f"{n:03}" for n in range(1, 13)))}
    result = reviewed(corpus, {"a.csv": table([headers[1], "L1"], rows("123"), "b")})
    [fold], _ = make_folds("test", result.table, Evaluation())
    assert (len(fold.train), len(fold.test)) == (9, 3)


@pytest.mark.parametrize("header", ["id", "Kürzel", "Participant L2"])
@pytest.mark.parametrize("ids", [range(1, 13), range(224249, 300000, 6500), NAMES[:12]])
def test_the_same_ids_in_a_table_for_each_task(check, write, header, ids):
    files = {f"task{n}.csv": table([header, "L1"], rows(ids), n) for n in (1, 2)}
    assert units(as_advised(check, write(files))) == 12


def test_a_writer_whose_label_changes_between_terms_is_one(check, write):
    ids = range(224249, 300000, 6500)
    terms = {
        "famous.F17": ids,
        "famous.S18": ids[::-1],
        "place_you_dislike.S21": ids[2:9],
    }
    files = {f"{it}.csv": table(["id", "l1 language"], rows(own), it) for it, own in terms.items()}
    result = as_advised(check, write(files))
    assert (units(result), result.labels) == (12, list(LABELS))


def test_writers_under_an_unknown_header_in_a_table_for_each_label(check, write):
    files = {
        f"{label}.csv": table(
            ["Minutes", "Kürzel", "L1"],
            [(30 + row % 7, name, label) for row, name in enumerate(NAMES[at::3] * 2)],
            label,
        )
        for at, label in enumerate(LABELS)
    }
    assert units(as_advised(check, write(files))) == len(NAMES)


def test_row_numbers_are_no_writers(reviewed):
    by_label = {f"{it}.csv": table(["id", "L1"], [(n, it) for n in range(9)], it) for it in LABELS}
    assert units(reviewed(by_label)) == 27
    shuffled = [list(enumerate(random.Random(n).choices(LABELS, k=30), 1)) for n in (1, 2)]
    assert units(reviewed(*({"a.csv": table(["id", "L1"], it, it[0])} for it in shuffled))) == 60
    unnumbered = [{"a.csv": table(["L1"], [[it] for it in LABELS * 4], n)} for n in (1, 2)]
    assert units(reviewed(*unnumbered)) == 24


@pytest.mark.parametrize("header", ["Language learner", "Participant L2", "Course participant"])
def test_unusual_headers_of_writers(check, write, header):
    folder = write({"a.csv": table([header, "L1"], rows(NAMES[:12] * 3))})
    assert pasted(check(folder)) == {"group_column": header}


@pytest.mark.parametrize(
    "values", [["English", "German", "Welsh", "Irish"], ["A2", "B1", "B2", "C1"]]
)
def test_a_participants_language_or_level_is_no_writer(check, write, values):
    assert units(check(write({"a.csv": table(["Participant L2", "L1"], rows(values * 6))}))) == 24


def test_test_labels_under_another_name_are_named_and_can_be_renamed(reviewed):
    corpus = {"a.csv": table(["L1"], [[it] for it in (*LABELS, "Greek") * 2])}
    test = {"b.csv": table(["L1"], [[it] for it in ("Mandarin", "French", "Thai", "Greek")], "b")}
    for options in ({"labels": LABELS}, {}):
        result = reviewed(corpus, test, **options)
        [strange], [untested] = notes(result, "test-labels"), notes(result, "untested-labels")
        assert (strange.examples, untested.examples) == ("'Mandarin' (1)", "'Chinese'")
    result = reviewed(corpus, test, labels=LABELS, rename={"mandarin": "Chinese"})
    assert [row[:2] for row in result.counts] == [(label, 3) for label in LABELS]
    assert not notes(result, "test-labels") + notes(result, "untested-labels")


def test_merged_labels_keep_a_writer_whole(check, write):
    folder = write(
        {"Mandarin/li/a.txt": "One.", "Chinese/Li/b.txt": "Two.", "Thai/li/c.txt": "Hi."}
    )
    assert [row[:4] for row in check(folder, rename={"Mandarin": "Chinese"}).counts] == [
        ("Chinese", 2, 1, 1),
        ("Thai", 1, 1, 1),
    ]


def spelt(rng, style, writer):
    if style == "name":
        name = NAMES[writer]
        plain = name.translate(str.maketrans("éëüŁø'", "eeuLo’"))
        return rng.choice([name, plain, name.upper(), plain.lower()])
    prefix = rng.choice(["S", "s", "S-", "S_", "S "]) if style == "code" else ""
    return f"{prefix}{writer + 1:0{rng.choice([1, 2, 4])}}"


def spread(rng, texts, labels, style, side):
    """Some texts, each a writer and a task, as files or as tables of a random kind."""
    if rng.random() < 0.4:
        schemes = "{l}_{w}_{t} {l}_task{t}_{w} {l}/{w}-{t} {l}/{w}/{t} {l}/task{t}/{w} {l}_{w}_{c}"
        scheme = rng.choice(schemes.split())
        return {
            scheme.format(l=labels[w], w=spelt(rng, style, w), t=t + 1, c=TOPICS[t]) + ".txt": text(
                w, t
            )
            for w, t in texts
        }
    header = rng.choice(["id", "writer", "Language learner", "Participant L2", "Kürzel"])
    part = rng.choice([lambda w, t: side, lambda w, t: f"task{t}", lambda w, t: labels[w]])
    suffix = rng.choice(["", "_{}"]) if header == "id" else ""
    tables = {}
    for w, t in rng.sample(texts, len(texts)):
        row = [spelt(rng, style, w) + suffix.format(t + 1), labels[w], text(w, t)]
        tables.setdefault(f"{part(w, t)}.csv", [[header, "L1", "text"]]).append(row)
    return {name: delimited(own) for name, own in tables.items()}


def test_random_labels_score_at_chance_however_writers_are_spelt_and_spread(reviewed):
    """The classifier knows every writer's hand perfectly, and nothing else."""
    right, stopped = [], 0
    for seed in range(80):
        rng = random.Random(seed)
        labels, style = rng.sample(LABELS * 8, 24), rng.choice(["name", "code", "number"])
        texts = [(writer, task) for writer in range(24) for task in range(rng.randint(1, 3))]
        tested = [(writer, 3) for writer in rng.sample(range(24), 9)] * (seed % 2)
        sides = [spread(rng, it, labels, style, at) for at, it in enumerate((texts, tested))]
        result = reviewed(*sides)
        if errors := {note.kind for note in result.findings if note.severity == "error"}:
            assert errors <= {"doubtful-writers"}, seed
            stopped += 1
            continue
        digests = profile(Document("", text(*it)) for it in texts + tested)["wording"].to_pylist()
        writer_of = dict(zip(digests, (writer for writer, _ in texts + tested), strict=True))
        writers = np.array([writer_of[it] for it in result.table["wording"].to_pylist()])
        folds, _ = make_folds("test" if tested else "grouped-80", result.table, Evaluation())
        assert folds, seed
        for fold in folds:
            known = set(writers[fold.train])
            assert known.isdisjoint(writers[fold.test]), seed
            right += [it in known or labels[it] == rng.choice(LABELS) for it in writers[fold.test]]
    assert stopped <= 60
    assert np.mean(right) == pytest.approx(1 / 3, abs=0.05)


def test_a_writers_number_may_look_like_a_year():
    names = [f"{LABELS[n % 3]}_S{n}_{t}" for n in range(2030, 2060) for t in (1, 2)]
    result = reviewed_names(names)
    assert (units(result), pasted(result)) == (30, {})


def test_a_subjects_number_does_not_hide_the_writers(check, write):
    assert pasted(check(write(named_files("{label}_subject{t}_{name}"))))


def test_writers_folders_may_look_like_years(check, write):
    assert units(as_advised(check, write(named_files("{label}/20{n:02}/{t}")))) == 18


def test_a_pattern_that_finds_no_writer_is_an_error(check, write):
    result = check(write(named_files("{label}_{name}_{t}")), pattern="(?P<group>@)")
    with pytest.raises(NldError, match="finds no group"):
        result.raise_errors(labels=True)


def test_folders_for_years_do_not_hide_numbered_writers(check, write):
    assert units(as_advised(check, write(named_files("{label}/201{t}/{n}")))) == 18
