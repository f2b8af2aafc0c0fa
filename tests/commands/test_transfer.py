import random
import re

import pandas as pd
import pytest

import nld_dask
from nld_dask.analyses.contrast.tasks import SAYS_NOTHING
from tests.pages.samples import soup

NOUNS = [f"{a}{b}" for a in "bcdfghjklmnprstvwz" for b in ("at", "in", "og", "ub", "em")]
FORMS = {
    "passive": "(NP (DT The) (NN {})) (VP (VBD was) (VP (VBN stolen) (PP (IN in) (NP (NNP {})))))",
    "there": "(NP (EX There)) (VP (VBZ is) (NP (DT a) (JJ {}) (NN {})))",
    "plain": "(NP (NNS {}s)) (VP (VBP like) (NP (NNS {}s)))",
}
JOB = {
    "systems": [{"name": "rules", "features": ["cfg"]}],
    "evaluation": {"splits": ["test"]},
    "workers": 1,
}


def essays(seed):
    """The label `a` has more passives. It also has older writers, who use more `there`."""
    rng, rows = random.Random(seed), []
    for number in range(80):
        label = "ab"[number % 2]
        is_old = rng.random() < (0.8 if label == "a" else 0.2)
        weights = [3 if label == "a" else 1, 6 if is_old else 1]
        forms = rng.choices(list(FORMS.values()), [*weights, 12 - sum(weights)], k=12)
        trees = (f"(ROOT (S {form.format(*rng.sample(NOUNS, 2))} (. .)))" for form in forms)
        about = {"id": f"{100 * seed + number}", "label": label, "level": rng.randrange(9)}
        rows.append(about | {"Age": "old" if is_old else "young", "tree": " ".join(trees)})
    return pd.DataFrame(rows)


def test_constructions_come_first_and_allow_for_a_column(tmp_path, plain_figures, monkeypatch):
    monkeypatch.setenv("NLD_TASK_SIZE", "0.006")  # Partitions of 1500 words.
    essays(1).to_csv(tmp_path / "test.csv", index=False)
    test = {"path": tmp_path / "test.csv"}
    run = nld_dask.run(essays(0), out=tmp_path / "run", test=test, allow_for=["age"], **JOB)
    table = run.transfer
    order = table[["label", "family"]].drop_duplicates().to_numpy().tolist()
    assert order == [[label, family] for label in "ab" for family in ("constructions", "cfg")]
    assert set(table.allowed_for) == {"level, age"}
    assert table.reading.notna().all()
    assert table.example.str.contains(r"\[.+\]").all()
    assert "(ROOT (S ))" not in set(table.feature)

    own = table[table.label == "a"].set_index("feature")
    passive, there = own.loc["passive without an agent"], own.loc["existential there"]
    assert (passive.significant, passive.direction, passive.replication) == (True, "over", "holds")
    assert int(passive.example_id) % 2 == 0
    assert "stolen" in passive.example
    assert there.rate > 1.5 * there.reference_rate
    assert not there.significant
    assert (
        run.search(passive.name).rates.set_index("label").query("~held_out")["count"]["a"]
        == passive["count"]
    )

    page = soup(tmp_path / "run" / "report.html")
    sections = [section["id"] for section in page.select("section")]
    assert sections.index("constructions") + 1 == sections.index("fragments")
    said = page.select_one("#constructions").text
    assert "allow for level and age" in said
    assert "holds in the test set" in said
    assert "Existential" not in said


@pytest.mark.parametrize(
    ("transfer", "said"),
    [
        ({"allow_for": "aeg"}, "'aeg'"),
        ({"allow_for": "topic"}, "no text has one"),
        ({"ignore": "levle"}, "nearest is 'level'"),
    ],
)
def test_a_mistyped_column_is_refused(tmp_path, transfer, said):
    with pytest.raises(nld_dask.NldError, match=said):
        nld_dask.run(essays(0), out=tmp_path / "run", transfer=transfer, workers=1)


def test_only_fragments_that_say_nothing_are_left_out():
    empty = [
        "(ROOT (S ))",
        "(S|<> (VP ) (. ))",
        "(S|<> (NP ) (S|<> ))",
        "(ROOT (S (NP ) (S|<> (VP ) (. .))))",
        "(NP|<> (JJ UNK) (NP|<> ))",
    ]
    telling = ["(ROOT (SQ ))", "(S (VP ))", "(S (PP ) (S|<> ))", "(S|<> (, ,) (S|<> ))", "(. !)"]
    assert [it for it in empty + telling if re.search(SAYS_NOTHING, it)] == empty
