import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy.sparse import csr_array
from scipy.stats import false_discovery_control

from benchmarks.transfer import APART, CORPORA, measured
from nld_dask.analyses.contrast.contrasts import study_of
from nld_dask.analyses.contrast.ranking import Transfer, replicated, transfer_tables
from nld_dask.analyses.contrast.rates import compare_rates
from nld_dask.base.arrays import as_strings
from nld_dask.base.errors import NldError
from nld_dask.base.planning import now
from nld_dask.features.bands import Band
from nld_dask.features.family import Counts

LABELS = np.repeat(["a", "b", "native"], [40, 100, 100])


def corpus_of(counts, labels=LABELS, units=None, words=None, cuts=(), columns=None, reference=None):
    matrix = csr_array(np.float32(list(counts.values())).T)
    units = np.arange(len(labels)) if units is None else units
    words = np.full(len(labels), 500) if words is None else words
    band = Band({"f": Counts(as_strings(list(counts)), matrix)}, np.arange(len(labels) + 1))
    bands = [band.take(rows) for rows in np.split(np.arange(len(labels)), cuts)]
    documents = pa.table({"label": labels, "unit": units, "words": words})
    columns = {name: list(map(str, cells)) for name, cells in (columns or {}).items()}
    return bands, study_of(documents, reference, columns, ["topic"])


def tables_for(*corpus, cuts=(), rated=(), columns=None, words=None, units=None, **settings):
    settings = Transfer(**settings)
    known = {"cuts": cuts, "columns": columns, "words": words, "units": units}
    bands, study = corpus_of(*corpus, **known, reference=settings.reference)
    return transfer_tables(now, "f", bands, study, settings, rated)


def rows_for(*arguments, **settings):
    return tables_for(*arguments, **settings)[0].to_pylist()


def found(rows):
    return {(row["label"], row["direction"], row["feature"]) for row in rows if row["significant"]}


def test_a_row_gives_both_sides_counts():
    over, under = rows_for({"f": [2] * 10 + [1] * 30}, np.repeat(["a", "b"], [10, 30]))
    assert (over["rate"], over["reference_rate"], over["users"], over["writers"]) == (4, 2, 10, 10)
    assert over["ratio_low"] < over["ratio"] == pytest.approx(2)
    assert (over["direction"], under["direction"]) == ("over", "under")


def confounded(seed, features=3):
    """The label `a` has higher levels and more of topic 0, and all three change the rates."""
    random, is_a = np.random.default_rng(seed), LABELS == "a"
    level = (random.normal(20, 4, 240) + 4 * is_a).round()
    topic = np.where(random.random(240) < 0.6 * is_a, 0, random.integers(4, size=240))
    words = random.integers(200, 900, 240)
    means = words / 50 * np.exp(0.08 * (level - 20) + 0.7 * (topic == 0) + 0.25 * is_a)
    counts = {f"f{n}": random.poisson(means * random.gamma(9, 1 / 9, 240)) for n in range(features)}
    return counts, {"level": level, "topic": topic}, words


def test_estimates_are_those_of_statsmodels():
    glm = pytest.importorskip("statsmodels.formula.api").glm
    from statsmodels.genmod.families import Poisson

    counts, columns, words = confounded(0)
    rows = rows_for(counts, columns=columns, words=words, reference="native", redundancy=1)
    assert len(rows) == 6
    for row in rows:
        formula = f"{row['feature']} ~ C(label, Treatment('native')) + level + C(topic)"
        data = pd.DataFrame(counts | columns | {"label": LABELS})
        model = glm(formula, data, family=Poisson(), exposure=words)
        term = f"C(label, Treatment('native'))[T.{row['label']}]"
        # The use that is added to keep the effects finite moves the fourth decimal.
        assert row["ratio"] == pytest.approx(np.exp(model.fit().params[term]), 1e-3)
        assert row["allowed_for"] == "level, topic"
        # The interval is no Wald interval, and takes the larger of two dispersions.
        errors = [model.fit(**how).bse[term] for how in ({"scale": "X2"}, {"cov_type": "HC1"})]
        width = np.log(row["ratio_high"] / row["ratio_low"])
        assert 0.9 * min(errors) < width / (2 * 1.98) < 1.35 * max(errors)


def test_a_difference_that_is_only_topic_is_no_finding():
    random = np.random.default_rng(0)
    topic = random.random(240) < np.where(LABELS == "a", 0.8, 0.2)
    counts = {f"f{n}": random.poisson(np.where(topic, 4, 1)) for n in range(30)}
    counts["true"] = random.poisson(np.where(topic, 4, 1) * np.where(LABELS == "a", 2, 1))
    assert len(found(rows_for(counts))) > 30
    assert {row[2] for row in found(rows_for(counts, columns={"topic": topic}))} == {"true"}


def with_a_prompt_of_its_own():
    """A rare feature that `a` uses once, in one of its 7 texts on a prompt that no other has."""
    topic = np.where(np.arange(240) < 7, 9, np.arange(240) % 3)
    return {"f": (np.arange(240) == 0) | (np.arange(240) >= 225)}, topic


@pytest.mark.parametrize("column", ["topic", "level"])
def test_texts_in_a_category_of_one_label_change_no_test(column):
    counts, topic = with_a_prompt_of_its_own()
    values = np.char.add("B", topic.astype(str))
    whole = rows_for(counts, columns={column: values}, cuts=[3, 7, 100])
    shared = rows_for({"f": counts["f"][7:]}, LABELS[7:], columns={column: values[7:]})
    tests = ["label", "ratio", "ratio_low", "ratio_high", "p_value", "q_value"]
    pd.testing.assert_frame_equal(pd.DataFrame(whole)[tests], pd.DataFrame(shared)[tests])


def test_texts_that_cannot_be_compared_still_count_in_the_plain_rates():
    counts, topic = with_a_prompt_of_its_own()
    a, b, _ = rows_for(counts, columns={"topic": topic})
    assert (a["count"], a["writers"], a["rate"]) == (1, 40, pytest.approx(0.05))
    assert (b["reference_count"], b["reference_writers"]) == (16, 140)


def test_a_prompt_shared_only_with_a_label_that_never_uses_a_feature_is_no_finding():
    counts, topic = with_a_prompt_of_its_own()
    topic[40] = 9
    (row,) = (it for it in rows_for(counts, columns={"topic": topic}) if it["label"] == "a")
    assert row["ratio_low"] < 1 < row["ratio_high"]


def test_a_label_on_prompts_of_its_own_makes_no_finding_in_the_others():
    topic = np.where(LABELS == "native", 9, np.arange(240) % 2)
    counts = {"f": np.random.default_rng(0).poisson(np.where(topic == 9, 9, 2))}
    assert found(rows_for(counts, columns={"topic": topic})) == {("native", "over", "f")}


def test_a_label_that_allows_for_nothing_has_the_plain_ratio():
    topic = np.where(LABELS == "native", 9, np.arange(240) % 2)
    rows = rows_for({"f": np.where(topic == 9, 3, 4 * topic)}, columns={"topic": topic})
    (row,) = (it for it in rows if it["label"] == "native")
    assert (row["allowed_for"], row["ratio"]) == (None, pytest.approx(1.5))


def test_a_feature_that_is_bound_to_one_labels_prompt_is_not_tested():
    _, topic = with_a_prompt_of_its_own()
    assert rows_for({"f": 5 * (topic == 9)}, columns={"topic": topic}) == []


def test_every_significant_feature_of_a_catalogue_is_listed():
    random = np.random.default_rng(0)
    counts = {f"f{n}": random.poisson(np.where(LABELS == "a", 6, 2)) for n in range(30)}
    counts |= {f"noise{n}": random.poisson(2, 240) for n in range(20)}
    bands, study = corpus_of(counts, reference="native")

    def listed(top):
        settings = Transfer(reference="native", top=top)
        return transfer_tables(now, "f", bands, study, settings, is_catalogue=True)[0].to_pylist()

    rows = listed(2)
    assert found(rows) == found(listed(50)) >= {("a", "over", f"f{n}") for n in range(30)}
    assert max(row["rank"] for row in rows if not row["significant"]) == 2


def test_five_books_against_twenty_show_a_clear_difference():
    random, labels = np.random.default_rng(0), np.repeat(list("abcde"), 5)
    rates = np.where(labels == "a", random.uniform(9.5, 12.3, 25), random.uniform(4.1, 6.8, 25))
    noise = {f"f{n}": random.poisson(random.gamma(20, 5, 25)) for n in range(2000)}
    rows = rows_for({"be": (60 * rates).round(), **noise}, labels, words=np.full(25, 60_000), top=2)
    assert found(rows) == {("a", "over", "be")}


def test_the_interval_excludes_one_just_where_the_test_rejects():
    random = np.random.default_rng(0)
    _, columns, words = confounded(0)
    means = np.geomspace(0.02, 3, 150)[:, None] * np.exp(
        np.outer(random.normal(0, 1, 150), LABELS == "a")
    )
    counts = {f"f{n}": row for n, row in enumerate(random.poisson(means))}
    counts |= {"only": 3 * (LABELS == "a"), "never": 3 * (LABELS != "a")}
    rows = rows_for(counts, columns=columns, words=words, top=200, false_discovery_rate=0.5)
    for row in rows:
        assert row["ratio_low"] <= row["ratio"] <= row["ratio_high"]
        excludes_one = not row["ratio_low"] <= 1 <= row["ratio_high"]
        assert excludes_one == (row["p_value"] < 0.05) >= row["significant"]
    ends = {row["feature"]: (row["ratio_low"], row["ratio_high"]) for row in rows[::-1]}
    assert (
        ends["never"][0] == 0 < ends["never"][1] < 1 < ends["only"][0] < ends["only"][1] == np.inf
    )


@pytest.mark.parametrize(
    ("column", "reference", "allowed", "said"),
    [
        (np.arange(240) % 3, None, [True] * 3, None),
        (LABELS, None, [False] * 3, "level cannot be told from the label"),
        (np.repeat([1, 2, 3], [40, 100, 100]), None, [False] * 3, "cannot be told from the label"),
        ([f"text {n}" for n in range(240)], None, [False] * 3, "cannot be told from the label"),
        ([*range(140), *[""] * 100], None, [True, True, False], "due to it: native"),
        ([*range(140), *[""] * 100], "native", [False] * 3, "cannot be told from the label"),
        (np.arange(240) < 42, None, [True] * 3, "nearly decide some labels"),
        (["B2"] * 240, None, [False] * 3, None),
    ],
)
def test_a_column_that_cannot_be_told_from_the_label_is_named(column, reference, allowed, said):
    _, study = corpus_of({"f": [1] * 240}, columns={"level": column}, reference=reference)
    notes = study.covariates.notes
    assert [it == ["level"] for it in study.covariates.allowed_for] == allowed
    assert said in notes[0].message if said else not notes


def test_topics_past_the_limit_are_left_out_of_the_comparison_and_not_mixed(monkeypatch):
    monkeypatch.setattr("nld_dask.analyses.contrast.covariates.MOST_CATEGORIES", 1)
    topic = np.where(np.arange(240) % 2, 0, 1 + ((LABELS == "a") | (np.arange(240) == 100)))
    topic[0] = 1
    counts = {"f": np.random.default_rng(0).poisson(np.where(topic == 2, 9, 2))}
    assert found(rows_for(counts))
    assert not found(rows_for(counts, columns={"topic": topic}))


def test_each_finding_is_tested_again_in_a_second_corpus():
    random = np.random.default_rng(0)

    def counts(**ratios):
        return {name: random.poisson(np.where(LABELS == "a", it, 2)) for name, it in ratios.items()}

    table, _ = tables_for(counts(holds=6, reversed=6, unclear=6, untested=6), reference="native")
    second = corpus_of(counts(holds=5, reversed=0.5, unclear=2), reference="native", cuts=[99])
    rows = [it for it in replicated(now, table, "f", *second).to_pylist() if it["label"] == "a"]
    assert [row["replication"] for row in rows] == [row["feature"] for row in rows]
    assert len(rows) == 4


def test_a_planted_feature_is_found_once_and_one_writers_habit_is_not():
    random = np.random.default_rng(0)
    planted = random.poisson(np.where(LABELS == "a", 3, 1))
    pet = random.poisson(0.05, 240) + 60 * (np.arange(240) == 0)
    noise = {f"noise{n}": random.poisson(1, 240) for n in range(50)}
    rows = rows_for({"planted again": planted, "planted": planted, "pet": pet, **noise})
    assert {row for row in found(rows) if row[0] == "a"} == {("a", "over", "planted")}
    assert rows[0]["similar"] == 1


def test_a_reference_label_replaces_the_others():
    learners = {"f": np.random.default_rng(0).poisson(np.where(LABELS == "native", 3, 1))}
    assert found(rows_for(learners, reference="native")) == {(x, "under", "f") for x in "ab"}
    with pytest.raises(NldError, match="nearest is 'native'"):
        rows_for(learners, reference="Native")


def test_many_pieces_of_one_book_are_one_witness():
    feature = {"f": np.random.default_rng(0).poisson(np.where(LABELS == "a", 3, 1))}
    assert found(rows_for(feature))
    assert not found(rows_for(feature, units=np.arange(240) // 40))


@pytest.mark.parametrize("name", [name for name, it in CORPORA.items() if it.is_allowed_for][::3])
def test_chance_differences_are_seldom_reported(name):
    """`benchmarks.transfer` has more corpora, and enough repeats to measure the rates."""
    runs_with_a_finding, _, false, _, covered = measured(CORPORA[name], repeats=8, features=200)
    assert runs_with_a_finding <= 25
    assert false < 10
    assert covered > 85


@pytest.mark.parametrize("name", list(APART)[1::2])
def test_rare_features_are_seldom_reported_where_labels_have_prompts_or_levels_of_their_own(name):
    runs_with_a_finding, holding_one, _, _, covered = measured(APART[name], 8, features=300)
    assert runs_with_a_finding <= 12.5
    assert min(holding_one, covered) >= 93


def test_too_few_writers_give_no_rows():
    assert rows_for({"f": [1, 2]}, ["a", "b"]) == []


def test_a_label_with_one_writer_has_no_rows():
    labels = np.repeat(["a", "b", "typo"], [20, 20, 2])
    columns, units = {"f": [1] * 20 + [3] * 20 + [30] * 2}, np.arange(42).clip(max=40)
    assert {row["label"] for row in rows_for(columns, labels, units=units)} == {"a", "b"}
    assert rows_for(columns, labels, units=units, reference="typo") == []


def test_q_values_are_benjamini_and_hochbergs():
    random = np.random.default_rng(0)
    columns = {f"f{n}": random.poisson(np.where(LABELS == "a", 1 + n / 9, 1)) for n in range(9)}
    rows = rows_for(columns, redundancy=1)
    assert len(rows) == 27
    oracle = false_discovery_control([row["p_value"] for row in rows])
    assert [row["q_value"] for row in rows] == pytest.approx(oracle, rel=1e-9, abs=0)


def test_a_feature_has_its_rate_in_each_label_asked_for():
    columns = {"rare": np.arange(240) == 0, "f": np.repeat([3, 2, 1], [40, 100, 100])}
    _, rates = tables_for(columns, rated=["native", "a"])
    assert rates.to_pylist() == [{"feature": "f", "rates": [2, 6]}]


@pytest.mark.parametrize("reference", [None, "native"])
def test_bands_change_nothing_however_writers_are_spread(reference):
    random = np.random.default_rng(0)
    # So many texts are thinned for correlations, and so many words fill several bands of writers.
    labels, texts = random.permutation(np.tile(LABELS, 20)), 4800
    units, words = random.integers(0, 30, texts), random.integers(800, 2400, texts)
    columns = {f"f{n}": random.poisson(0.7**n * (2 + (labels == "a"))) for n in range(20)}
    corpus = columns | {"twin": columns["f0"] + columns["f3"]}, labels
    covariates = {"level": random.normal(size=texts), "topic": random.integers(0, 3, texts)}
    known = {"units": units, "words": words, "columns": covariates, "reference": reference}
    whole = rows_for(*corpus, **known)
    banded = rows_for(*corpus, cuts=[1, 2, *range(211, texts, 211)], **known)
    assert found(whole)
    assert banded == [pytest.approx(row) for row in whole]


def test_plain_counts_give_the_figures_of_the_table():
    random = np.random.default_rng(0)
    counts = {"f": random.poisson(2 + (LABELS == "a")), "never": np.zeros(240)}
    level = list(map(str, random.integers(0, 9, 240)))
    plain = compare_rates(counts, np.full(240, 500), range(240), LABELS.tolist(), {"level": level})
    by_label = {row["label"]: row for row in plain.table.to_pylist() if row["feature"] == "f"}
    for row in rows_for(counts, columns={"level": level}):
        shared = row.keys() & by_label[row["label"]].keys()
        expected = pytest.approx({name: row[name] for name in shared})
        assert {name: by_label[row["label"]][name] for name in shared} == expected
    assert plain.table["p_value"].is_null().to_pylist() == [False, True] * 3


def test_one_writer_has_a_rate_and_no_test():
    (row,) = compare_rates(
        {"f": [1, 3, 9]}, [500] * 3, list("aab"), ["x", "x", None]
    ).table.to_pylist()
    assert (row["rate"], row["rate_low"], row["ratio"], row["reference_rate"]) == (4, *[None] * 3)


def test_the_interval_of_a_rate_holds_the_true_rate():
    random = np.random.default_rng(0)
    words = random.integers(200, 800, 40)
    counts = random.poisson(0.005 * words * random.gamma(2, 1 / 2, (1000, 40)))
    named = {str(number): row for number, row in enumerate(counts)}
    table = compare_rates(named, words, range(40), ["a"] * 40).table.to_pandas()
    assert 0.93 < ((table.rate_low < 5) & (table.rate_high > 5)).mean() < 0.98
