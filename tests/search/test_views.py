"""Sorting, context, fillers, filters and rates by a column."""

from itertools import product

import pandas as pd
import pytest
from scipy.stats import chi2_contingency

import nld_dask
from nld_dask import NldError, search

ADJECTIVES = "red", "old", "big"


def tree(adjective, noun):
    return f"(ROOT (S (NP (DT the) (JJ {adjective}) (NN {noun})) (VP (VBD fell)) (. .)))"


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """The young write of red things. Each text ends with an old barn."""
    rows = []
    for at, (label, age, _) in enumerate(product("AB", ("young", "aged"), range(6))):
        trees = [tree(ADJECTIVES[(at + n) % 3], f"n{at:02}x{n}") for n in range(3)]
        trees += [tree("red", "kite")] * (3 + at % 2) * (age == "young") + [tree("old", "barn")]
        rows.append({"id": f"t{at:02}", "label": label, "Age": age, "tree": "\n".join(trees)})
    path = tmp_path_factory.mktemp("views") / "corpus.csv"
    pd.DataFrame(rows).to_csv(path, index=False)
    return path


@pytest.mark.parametrize(("sort", "column"), [("right", "after"), ("left", "before")])
def test_the_first_sorted_lines_are_the_start_of_all(corpus, sort, column):
    every = search(corpus, "JJ" if sort == "right" else "fell", sort=sort).lines
    words = [text.split()[:: 1 if sort == "right" else -1] for text in every[column]]
    assert words == sorted(words)
    first = search(corpus, "JJ" if sort == "right" else "fell", sort=sort, limit=30).lines
    assert first.equals(every[:30])


def test_context_stays_within_the_text(corpus):
    line = search(corpus, "barn", context=1).lines.iloc[0]
    assert (line.before, line.after) == ("the red kite fell . the old ", " fell .")


def test_fillers_are_ranked_by_log_likelihood(corpus):
    fillers = search(corpus, "the * kite|barn", fillers="words").fillers.set_index("filler")
    assert fillers["count"].to_dict() == {"red": 42, "old": 24}
    words = 4 * len(search(corpus, "fell").lines)
    table = [[42, 24], [24, words - 90]]
    expected = chi2_contingency(table, correction=False, lambda_="log-likelihood").statistic
    assert fillers.attraction["red"] == pytest.approx(expected, abs=1e-3)


def test_a_named_node_has_its_fillers(corpus):
    found = search(corpus, "S < (NP < (JJ < old)) < VP=verb", node="verb", fillers="lemmas")
    assert found.fillers[["filler", "count"]].values.tolist() == [["fall", 48]]
    with pytest.raises(NldError, match="not every match has a node named 'verb'"):
        search(corpus, "S !< VP=verb", node="verb")


def test_rates_are_split_by_a_column_and_tested(corpus):
    rates = search(corpus, "red", by="age", against="aged").rates.set_index("label")
    assert rates["count"].to_dict() == {"young": 54, "aged": 12}
    young = rates.loc["young"]
    assert 1 < young.ratio_low < young.ratio < young.ratio_high
    assert young.ratio == pytest.approx(young.rate / rates.rate["aged"], rel=0.1)


def test_several_queries_give_what_each_gives(corpus):
    both = search(corpus, ["red", "NP < (JJ < old)"], limit=5).lines
    for query, lines in both.groupby("query"):
        alone = search(corpus, query, limit=5).lines
        assert lines.drop(columns="query").values.tolist() == alone.values.tolist()
    assert len(both) == 10


def test_a_run_is_filtered_by_a_column_of_its_corpus(corpus, tmp_path):
    systems = [{"name": "rules", "features": ["cfg"]}]
    run = nld_dask.run(corpus, out=tmp_path / "run", systems=systems, redundancy=[], workers=1)
    asked = {"where": {"age": ["young"]}, "fillers": "words"}
    ours, theirs = run.search("the *", **asked), search(corpus, "the *", **asked)
    assert ours.rates["count"].sum() == 90
    for table in "rates", "lines", "fillers":
        assert getattr(ours, table).equals(getattr(theirs, table))


@pytest.mark.parametrize("by", ["label", "age"])
def test_ratios_are_those_of_a_contrast(corpus, by):
    ours = search(corpus, "the red", by=by, limit=0).rates.set_index("label")
    theirs = nld_dask.contrast(corpus, query=["the red"], by=by, workers=1).contrast
    assert len(theirs)
    for row in theirs.itertuples():
        for name in ("count", "ratio", "ratio_low", "ratio_high", "p_value"):
            assert ours[name][row.label] == pytest.approx(getattr(row, name), rel=1e-3)
