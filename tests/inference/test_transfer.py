"""The figures of a test set, and a model adjusted to another instrument."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy import stats

import contreg
from benchmarks.spectra import simulate
from contreg import calibrate, load, pls
from contreg.results.evaluation import Agreement

DATA = simulate(700, 80, 0.002)
FIT = pls("y ~ .", DATA[:100], 12)
# It reads a little high, and has a ripple of its own.
OTHER = DATA[100:].copy()
OTHER.iloc[:, 1:] = 1.05 * OTHER.iloc[:, 1:] + 0.3 * np.sin(np.arange(80))
OTHER["y"] = 2 + 1.2 * OTHER["y"]


def test_evaluate_agrees_with_scipy():
    test = DATA[100:130]
    predicted, figures = FIT.predict(test), FIT.evaluate(test)
    line, errors = stats.linregress(test.y, predicted), predicted - test.y
    tilt = sm.OLS(test.y, sm.add_constant(predicted.to_numpy())).fit().t_test("x1 = 1")
    expected = {
        "sep": errors.std(),
        "intercept": line.intercept,
        "slope": line.slope,
        "rpiq": stats.iqr(test.y) / np.sqrt(np.mean(errors**2)),
        "bias_pvalue": stats.ttest_rel(predicted, test.y).pvalue,
        "slope_pvalue": float(tilt.pvalue),
    }
    assert_allclose(figures[list(expected)], list(expected.values()))


def test_one_or_two_rows_give_what_they_can():
    assert FIT.evaluate(DATA[:1]).dropna().index.tolist() == ["rmsep", "bias", "nobs", "rpiq"]
    assert FIT.evaluate(DATA[:2]).isna().tolist() == [False] * 10 + [True]


def test_the_moments_of_parts_add_up():
    observed, predicted = 1e8 + np.random.default_rng(0).normal(size=(2, 50, 3))
    cuts = [0, 0, 1, 20]
    parts = list(map(Agreement.of, np.split(observed, cuts), np.split(predicted, cuts)))
    total, whole = sum(parts[1:], parts[0]), Agreement.of(observed, predicted)
    assert total.count == 50
    assert_allclose(total.means, whole.means)
    assert_allclose(total.products, whole.products, rtol=1e-6)


@pytest.mark.parametrize("slope", [False, True])
def test_adjusting_is_least_squares_on_the_predictions(slope):
    noisy = OTHER.assign(y=OTHER.y + np.random.default_rng(0).normal(size=len(OTHER)))
    known, new = noisy[:8], noisy[8:20]
    columns = [sm.add_constant(FIT.predict(rows).to_numpy()) for rows in (known, new)]
    offsets = [0 if slope else X[:, 1] for X in columns]
    own, others = (X[:, : 1 + slope] for X in columns)
    peer = sm.OLS(known.y - offsets[0], own).fit().get_prediction(others).summary_frame()
    expected = peer[["mean", "obs_ci_lower", "obs_ci_upper"]].add(offsets[1], axis=0)
    assert_allclose(FIT.adjust(known, slope=slope).predict(new, interval="prediction"), expected)


@pytest.mark.parametrize("count", [3, 10])
def test_the_intervals_cover_and_the_check_follows(count):
    test, found = OTHER[400:], []
    spectra = test.drop(columns="y")
    for start in range(0, 20 * count, count):
        model = FIT.adjust(OTHER[start : start + count])
        limits = model.predict(test, interval="prediction")
        spoilt = spectra.assign(nm1040=spectra.nm1040 + 2)
        flagged = [model.diagnostics(rows, 0.99)["outlier"].mean() for rows in (test, spoilt)]
        found.append([test.y.between(limits["lower"], limits["upper"]).mean(), *flagged])
    covered, ordinary, bad = np.mean(found, axis=0)
    assert FIT.diagnostics(spectra)["outlier"].all()
    assert covered > 0.93 and ordinary < 0.03 and bad > 0.95


@pytest.mark.parametrize("kind", ["calibration", "several"])
def test_an_adjusted_model_saves(kind, tmp_path):
    train, other = (rows.assign(z=rows.nm1003 + rows.y) for rows in (DATA[:40], OTHER[:30]))
    if kind == "several":
        fit = pls("cbind(y, z) ~ .", train, 5)
    else:
        fit = calibrate("y ~ . - z", train, cv=3)
    model = fit.adjust(other[:25], slope=True)
    model.save(tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert_frame_equal(*(m.predict(other, interval="prediction") for m in (model, loaded)))
    assert_frame_equal(model.diagnostics(other), loaded.diagnostics(other))
    assert_allclose(pd.DataFrame(loaded.evaluate(other[:25])).loc["bias"], 0, atol=1e-9)
    assert_allclose(loaded.adjust(other[:25], slope=True).params, model.params, atol=1e-9)


def test_reference_samples_that_will_not_do():
    with pytest.raises(ValueError, match="at least 3 complete.*has 2"):
        FIT.adjust(OTHER[:3].assign(y=[1, 2, np.nan]), slope=True)
    with pytest.raises(ValueError, match="same prediction"):
        FIT.adjust(OTHER.iloc[[0, 0, 0]], slope=True)
    with pytest.warns(UserWarning, match="row 105 for its predictors"):
        FIT.adjust(pd.concat([OTHER[:5], 100 * OTHER[5:6]]))


GASOLINE = contreg.datasets.load("gasoline")


@pytest.mark.parametrize("slope", [False, True])
@pytest.mark.parametrize(
    ("column", "factor", "reason"),
    [("octane", 1.1, "reference value"), ("nm1200", 3, "predictors")],
)
def test_a_wrong_reference_sample_is_left_out(slope, column, factor, reason):
    fit, samples = contreg.pls("octane ~ .", GASOLINE[:40], 3), GASOLINE[40:47].copy()
    samples.loc[42, column] *= factor
    with pytest.warns(UserWarning, match=f"row 42 for its {reason}"):
        model = fit.adjust(samples, slope=slope)
    assert_allclose(model.params, fit.adjust(samples.drop(index=42), slope=slope).params)
    assert model.diagnostics(samples, level=0.99)["outlier"][42]
    assert "regression, adjusted" in repr(model)


def test_a_slope_that_the_samples_cannot_show_is_refused():
    alike = GASOLINE[40:].nlargest(4, "octane")
    with pytest.raises(ValueError, match="not clearly above 0"):
        contreg.pls("octane ~ .", GASOLINE[:40], 3).adjust(alike.assign(octane=88.0), slope=True)


def test_a_slope_leaves_an_offset_alone():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.normal(size=60), "o": 50 * rng.normal(size=60)})
    data["y"] = data["o"] + 2 * data["x"] + 0.01 * rng.normal(size=60)
    other = data.assign(y=data["y"] + data["x"] + 7)
    model = contreg.ols("y ~ x + offset(o)", data[:40]).adjust(other[40:], slope=True)
    assert_allclose(model.params, [7, 3, 1], atol=0.01)


@pytest.mark.parametrize("slope", [False, True])
def test_wrong_reference_values_do_not_hide_each_other(slope):
    fit, samples = contreg.pls("octane ~ .", GASOLINE[:40], 3), GASOLINE[40:50].copy()
    samples.loc[[40, 41], "octane"] *= 10
    with pytest.warns(UserWarning, match="4[01] for its reference value, 4[01] for"):
        model = fit.adjust(samples, slope=slope)
    assert_allclose(model.params, fit.adjust(samples[2:], slope=slope).params)
    with pytest.warns(UserWarning, match="disagree by"):
        fit.adjust(samples[1:3])
