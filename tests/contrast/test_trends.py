import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy.sparse import csr_array

from benchmarks.transfer import TRENDS, measured
from nld_dask.analyses.contrast.rates import compare_rates
from nld_dask.analyses.contrast.trends import scale_of, trend_study, trends_of
from nld_dask.base.planning import now


def texts(count=300):
    random = np.random.default_rng(0)
    writer = random.integers(0, count // 2, count)
    mark = random.integers(10, 40, count // 2)[writer]
    frame = pd.DataFrame({"unit": writer, "mark": mark, "words": random.integers(200, 600, count)})
    frame["topic"] = (mark + random.integers(0, 20, count)) // 15
    frame["age"] = random.normal(mark / 2, 4)
    habit = random.gamma(4, 1 / 4, count // 2)[writer]
    rate = 0.01 * habit * np.exp(0.02 * (mark - 25) + 0.3 * (frame.topic == 1))
    return frame.assign(f=random.poisson(rate * frame.words), rare=random.poisson(rate * 25))


def trend_of(frame, columns=("topic", "age")):
    cells = {name: frame[name].astype(str).tolist() for name in ("mark", *columns)}
    counts = {name: frame[name] for name in ("f", "rare")}
    rates = compare_rates(counts, frame.words, frame.unit.tolist(), cells.pop("mark"), cells)
    return rates.trend.to_pandas().set_index("feature")


@pytest.mark.parametrize("feature", ["f", "rare"])
def test_a_trend_is_that_of_statsmodels(feature):
    formulas, frame = pytest.importorskip("statsmodels.formula.api"), texts()
    from statsmodels.genmod.families import Poisson

    formula = f"{feature} ~ mark + C(topic) + age"
    model = formulas.glm(formula, frame, exposure=frame.words, family=Poisson())
    fit = model.fit(cov_type="cluster", cov_kwds={"groups": frame.unit})
    row = trend_of(frame).loc[feature]
    assert np.log(row.ratio) == pytest.approx(fit.params["mark"], abs=5e-5)
    width = np.log(row.ratio_high / row.ratio_low) / np.ptp(fit.conf_int().loc["mark"])
    assert 1 < width < 1.3


@pytest.mark.parametrize("name", ["the same, confounded by topic", "6 levels of 10 to 200 writers"])
def test_false_trends_stay_within_the_stated_rate(name):
    _, holds_one, false, found, covered = measured(TRENDS[name], repeats=8, features=300)
    assert false < 5
    assert min(holds_one, covered) > 94
    assert found > 20


def test_bands_change_no_trend():
    frame = texts()
    study = trend_study(frame.mark.to_numpy(float), pa.table(frame[["unit", "words"]]), {}, ())
    matrix = csr_array(frame[["f", "rare"]].to_numpy(float))
    banded = trends_of(now, [matrix[:7], matrix[7:100], matrix[100:]], study)
    np.testing.assert_allclose(banded, trends_of(now, [matrix], study))


def test_a_column_that_decides_the_scale_is_not_allowed_for():
    frame = texts().assign(topic=lambda frame: frame.mark)
    assert trend_of(frame, ["topic"]).allowed_for.isna().all()


@pytest.mark.parametrize(
    ("cells", "places"),
    [
        (["A2.ii", "b1", "B2+", "C1_1", "N", None], [1, 2, 3, 4, np.nan, np.nan]),
        (["A", "B", "C"], [0, 1, 2]),
        (["1,5", "3", "n/a"], [1.5, 3, np.nan]),
    ],
)
def test_levels_and_numbers_have_places(cells, places):
    np.testing.assert_equal(scale_of(cells).places, places)


@pytest.mark.parametrize("cells", [["A", "B"], ["a", "b", "c"], ["1", "2", "x", "y"], ["7", "7.0"]])
def test_names_are_no_scale(cells):
    assert scale_of(cells) is None
