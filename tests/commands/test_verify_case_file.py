"""What `nld verify` does with each text, and what it leaves for another expert."""

import hashlib
import json
import shlex

import pandas as pd
import pytest

import nld_dask
from nld_dask.analyses.verify.ratios import cautious_end, in_words
from tests.commands.test_verify import case, text, verify, write  # noqa: F401

pytestmark = pytest.mark.usefixtures("plain_figures")
QUICK = {"verification": {"explained": 0}}
POOL = QUICK | {"pool": True}


@pytest.fixture(scope="module")
def folder(case):  # noqa: F811
    known = {f"Ann/{work}": text("Ann", work) for work in "uvwx"}
    known |= {"Ann/odd": text("other", "x", 20), "Ann/stray": text("Bo", "x")}
    write(case / "checked", known | {"writer a/z": text("writer a", "z")})
    write(case / "notes", {f"note{at}": text("Ann", f"note{at}", 4) for at in range(5)})
    return case


@pytest.fixture(scope="module")
def found(folder):
    return nld_dask.verify(
        folder / "checked",
        folder / "questioned/anns.mrg",
        reference=folder / "reference",
        store=folder / "store",
        workers=1,
        trim_reference=True,
        seed=3,
        **QUICK,
    )


def test_an_odd_known_text_is_set_aside_and_named(found):
    assert found.set_index("label").log10_lr["Ann"] > 0
    assert found.exhibits.set_index("id").reason["Ann/odd"].startswith("set aside")
    assert any("Ann/odd" in note for note in found.notes)


def test_a_stray_known_text_has_the_lowest_ratio_against_the_others(found):
    lowest = found.known_texts.iloc[0]
    assert lowest.id == "Ann/stray"
    assert lowest.log10_lr < 0


def test_the_exhibits_have_each_files_digest_and_name_the_dropped_writers(folder, found):
    exhibits = found.exhibits.set_index(["role", "id"])
    digest = hashlib.sha256((folder / "questioned/anns.mrg").read_bytes()).hexdigest()
    assert exhibits.sha256["questioned", "anns"] == digest
    assert exhibits.groupby("role").size().to_dict() == {
        "known": 7,
        "questioned": 1,
        "reference": 48,
    }
    dropped = exhibits.loc["reference"].dropna(subset="reason")
    assert dropped.label.tolist() == ["writer a"] * 2
    assert dropped.words_kept.sum() == 0 < dropped.words_read.min()


def test_the_recorded_command_gives_the_same_verdicts(folder, found, nld, tmp_path):
    found.write(tmp_path / "first")
    record = json.loads((tmp_path / "first/verification.json").read_text())
    nld(*shlex.split(record["command"])[1:], "--store", folder / "store")
    for name in ("verdicts.csv", "exhibits.csv"):
        assert (tmp_path / "DIR" / name).read_bytes() == (tmp_path / "first" / name).read_bytes()


def test_the_recorded_command_reads_the_same_constructions(folder, nld, tmp_path):
    mine = tmp_path / "mine.toml"
    mine.write_text("[adverb]\npattern = 'RB'\n")
    settings = {"features": {"constructions": {"file": str(mine)}}, "out": tmp_path / "out"}
    verify(folder, "checked", "questioned/brief.mrg", **QUICK, **settings)
    command = json.loads((tmp_path / "out/verification.json").read_text())["command"]
    nld(*shlex.split(command)[1:], "--store", folder / "store")
    first, again = ((tmp_path / out / "patterns.json").read_text("utf-8") for out in ("out", "DIR"))
    assert '"adverb"' in first
    assert again == first


def test_the_record_has_the_digest_of_the_patterns(found, tmp_path):
    found.write(tmp_path)
    digest = hashlib.sha256((tmp_path / "patterns.json").read_bytes()).hexdigest()
    features = json.loads((tmp_path / "verification.json").read_text())["recipe"]["features"]
    assert features["constructions"] == {"patterns_sha256": digest}


def test_the_words_come_from_the_cautious_end_of_the_interval(folder):
    rows = verify(folder, **QUICK).dropna(subset="log10_lr")
    assert rows.log10_lr.between(rows.log10_lr_low, rows.log10_lr_high).all()
    ends = list(map(cautious_end, rows.log10_lr_low, rows.log10_lr_high))
    assert rows.support.tolist() == list(map(in_words, ends))
    assert (rows.log10_lr_low < rows.log10_lr_high).any()


def test_messages_that_are_too_short_alone_can_be_pooled(folder):
    assert verify(folder, questioned="notes", **QUICK).log10_lr.isna().all()
    pooled = verify(folder, questioned="notes", pool=True, **QUICK)
    assert len(pooled) == 5
    assert pooled.log10_lr["pooled", "Ann"] > 0 > pooled.log10_lr["pooled", "<b>Bob"]


def test_a_text_that_is_given_twice_counts_once(folder, tmp_path):
    whole = text("Ann", "x", 32)
    once = {"known/long": whole, "notes/note": text("Ann", "z")}
    copies = {"known/part": whole.rsplit("\n", 8)[0], "notes/note again": text("Ann", "z")}
    first, second = (
        verify(write(tmp_path, texts), questioned="notes", reference=folder / "reference", **POOL)
        for texts in (once, copies)
    )
    assert first.log10_lr.notna().all()
    assert second.equals(first)


def test_no_trial_has_more_text_than_its_pair(folder):
    write(folder / "lengths", {f"of{size}": text("Ann", size, size) for size in (11, 13, 15, 17)})
    sides = folder / "known/Ann", folder / "lengths"
    found = nld_dask.verify(*sides, reference=folder / "reference", workers=1, **QUICK)
    trials = found.tables["validation"].set_index("validation").loc[found.validation]
    for side in ("known_words", "questioned_words"):
        assert (trials[side].to_numpy() <= found[side]).all()


def in_genre(genre, trees):
    """A letter has words of its own in every sentence, whoever writes it."""
    return trees.replace("(. .)", "(RB too) (. !)") if genre == "letter" else trees


def table(writers, genres, works="xy"):
    rows = [
        (f"{writer} {genre} {work}", writer, genre, in_genre(genre, text(writer, genre + work)))
        for writer in writers
        for genre in genres
        for work in works
    ]
    return pd.DataFrame(rows, columns=["id", "label", "kind", "tree"])


WRITERS = [f"writer {letter}" for letter in "abcdefghijklmnop"]


def across(reference, questioned=None, **settings):
    if questioned is None:
        questioned = table(["Ann", "Eve"], ["letter"], "z").drop(columns="label")
    options = {"genre_column": "kind", "workers": 1, "reference": reference} | settings
    return nld_dask.verify(table(["Ann"], ["mail"]), questioned, **options)


def test_a_letter_is_weighed_against_mail_on_trials_that_cross_them():
    found = across(table(WRITERS, ["mail", "letter"]))
    assert found.log10_lr[0] > 0 > found.log10_lr[1]
    trials = found.tables["validation"].loc[found.validation - 1]
    assert set(zip(trials.known_genre, trials.questioned_genre, strict=True)) == {
        ("mail", "letter")
    }
    parts = found.evidence[found.evidence.reading != "the bound"].groupby("id").contribution.sum()
    curve = trials.slope.to_numpy() * found.score + trials.intercept.to_numpy()
    assert parts.tolist() == pytest.approx(curve.tolist(), 0.01)


def test_a_reference_with_other_writers_in_each_genre_is_refused():
    others = [f"{writer}2" for writer in WRITERS]
    found = across(pd.concat([table(WRITERS, ["mail"]), table(others, ["letter"])]))
    assert found.reason.str.endswith("the questioned text's: mail and letter").all()


def test_a_text_with_no_genre_needs_one(folder):
    reference, letter = table(WRITERS, ["mail"]), folder / "questioned/anns.mrg"
    with pytest.raises(nld_dask.NldError, match=r"--questioned-genre .*: mail$"):
        across(reference, letter)
    assert across(reference, letter, questioned_genre="Mail", **QUICK).log10_lr[0] > 0


def prose(writer, work):
    sentences = text(writer, work, 14).splitlines()
    return [
        " ".join(part.split()[-1] for part in tree.split(")") if " " in part) for tree in sentences
    ]


def test_line_breaks_change_no_ratio(tmp_path):
    rows = [(writer, " ".join(prose(writer, work))) for writer in WRITERS[:12] for work in "xy"]
    lines = [line.removesuffix(" .") for line in prose("Ann", "z")]
    found = nld_dask.verify(
        [" ".join(prose("Ann", "x"))],
        [" ".join(lines), "\n\n".join(lines)],
        reference=pd.DataFrame(rows, columns=["label", "text"]),
        workers=1,
        **QUICK,
    )
    columns = ["questioned_typicality", "log10_lr", "reason"]
    assert found.questioned_typicality.notna().all()
    assert len(found[columns].drop_duplicates()) == 1


def test_an_ending_is_no_habit(folder):
    reference = table(WRITERS, ["mail"])
    reference["tree"] = reference.tree.str.replace(r"NNS w\d+", "NNS meetings", n=3, regex=True)
    letters = table(["Eve"], ["mail"], "z").drop(columns="label")
    scores = [
        across(
            reference,
            letters.assign(tree=letters.tree.str.replace(r"NNS w\d+", f"NNS {word}", regex=True)),
            **QUICK,
        ).score[0]
        for word in ("meetings", "men")
    ]
    assert scores[0] == scores[1]


@pytest.fixture
def phones(tmp_path):
    """Each phone's export of a chat between Ann, under that phone's name for her, and a friend."""
    for phone, people in {"old": ("Ann", "Bo"), "new": ("Annie", "Eve")}.items():
        lines = [
            f"05/03/2024, 10:00 - {name}: {line}\n"
            for name, writer in zip(people, ("Ann", people[1]), strict=True)
            for line in prose(writer, phone)
        ]
        (tmp_path / phone).mkdir()
        (tmp_path / phone / "chat.txt").write_text("".join(lines))
    return tmp_path


def chat_case(known, questioned=None, **settings):
    rows = [(writer, " ".join(prose(writer, work))) for writer in WRITERS[:12] for work in "xy"]
    options = {"reference": pd.DataFrame(rows, columns=["label", "text"]), "workers": 1}
    questioned = questioned or [" ".join(prose("Ann", "z"))]
    return nld_dask.verify(known, questioned, **options | QUICK | settings)


def test_the_people_in_a_chat_are_never_one_writer(phones):
    with pytest.raises(nld_dask.NldError, match=r"Annie, Eve.*--layout senders"):
        chat_case(phones)
    with pytest.raises(nld_dask.NldError, match="layout=senders"):
        chat_case(["Some words."], reference=phones)
    with pytest.raises(nld_dask.NldError, match="leave out --pool"):
        chat_case(["Some words."], phones / "old", pool=True)


def test_a_chat_is_compared_only_with_a_text_whose_genre_is_stated(phones):
    options = {"layout": "senders", "rename": {"Annie": "Ann"}, "labels": ["Ann"]}
    with pytest.raises(nld_dask.NldError, match="--questioned-genre chat"):
        chat_case(phones, **options)
    with pytest.raises(nld_dask.NldError, match="--genre-column"):
        chat_case(phones, questioned_genre="letter", **options)
    found = chat_case(phones, questioned_genre="chat", **options)
    assert found.label.tolist() == ["Ann"]
    assert found.exhibits.query("role == 'known'").words_kept.count() == 2
