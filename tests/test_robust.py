"""robust=True: the right rows are rejected, and the rest is an ordinary weighted fit."""

import pickle

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import contreg
from contreg import calibrate, compare, cpr, cr, datasets, lsrr, ols, pcr, pls, ridge
from contreg.sklearn import ContinuumRegressor
from contreg.validation.pilot import Pilot

GASOLINE = datasets.load("gasoline")
CHANNELS = GASOLINE.columns.drop("octane")
BAD = [3, 11, 20, 37, 44, 52]


def rejected(fit):
    return fit.row_weights.loc[lambda weights: weights == 0].index.tolist()


def ruined(where):
    data, rng = GASOLINE.copy(), np.random.default_rng(0)
    if "y" in where:
        data.loc[BAD, "octane"] += 3.0  # within the range of the others
    if "X" in where:
        data.loc[BAD, CHANNELS] += 0.03 * rng.normal(size=(len(BAD), len(CHANNELS)))
    return data


def table(seed=0, n=80):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.normal(size=(n, 3)), columns=["a", "b", "c"])
    data["y"] = data @ [1.0, -2.0, 0.5] + 0.3 * rng.normal(size=n)
    return data


def spoilt_table(seed=0):
    data = table(seed)
    data.loc[:3, "y"] += 6
    data.loc[4:7, "a"] += 12  # bad leverage points, which hide each other from least squares
    return data


@pytest.mark.parametrize("where", ["y", "X", "X and y"])
def test_ruined_spectra_are_rejected_and_do_no_harm(where):
    fit = pls("octane ~ .", ruined(where)[:55], robust=True)
    assert rejected(fit) == BAD
    assert fit.evaluate(GASOLINE[55:])["rmsep"] < 0.35


def test_a_cluster_with_a_foreign_band_is_rejected_although_it_could_be_fitted():
    data = GASOLINE.copy()
    data.loc[BAD, CHANNELS] += 0.3 * np.exp(-0.5 * ((np.arange(401) - 250) / 15) ** 2)
    assert rejected(cr("octane ~ .", data, 1, 4, robust=True)) == BAD


@pytest.mark.parametrize("seed", range(10))
def test_leverage_points_are_rejected_and_clean_rows_are_not(seed):
    assert rejected(ols("y ~ .", spoilt_table(seed), robust=True)) == list(range(8))
    assert ols("y ~ .", table(seed), robust=True).row_weights.sum() > 78.5


@pytest.mark.parametrize("size", [1e3, 1e12])
def test_the_size_of_an_outlier_does_not_matter(size):
    data = GASOLINE.copy()
    data.loc[BAD[:3], CHANNELS] *= size
    data.loc[BAD[3:], "octane"] *= size
    fit = pls("octane ~ .", data, 4, robust=True)
    assert rejected(fit) == BAD
    expected = pls("octane ~ .", GASOLINE, 4, weights=fit.row_weights)
    np.testing.assert_allclose(fit.params, expected.params, rtol=1e-6, atol=1e-8)
    assert fit.cv.rmsep.iloc[0, 4] < 0.3


@pytest.mark.parametrize(
    ("method", "setting"),
    [
        (cr, {"gamma": 0.5, "ncomp": 3}),
        (pls, {"ncomp": 4}),
        (pcr, {"ncomp": 4}),
        (cpr, {"gamma": 2, "ncomp": 3}),
        (ridge, {"delta": 0.01}),
        (lsrr, {"delta": 0.01}),
        (ols, {}),
    ],
)
def test_the_fit_is_the_weighted_fit_without_the_rejected_rows(method, setting):
    data = ruined("X and y")
    fit = method("octane ~ .", data, robust=True, scale=True, **setting)
    expected = method("octane ~ .", data, weights=fit.row_weights, scale=True, **setting)
    np.testing.assert_allclose(fit.params, expected.params, rtol=1e-7, atol=1e-9)
    assert fit.df_resid == pytest.approx(expected.df_resid, abs=1e-6)
    assert (fit.nobs, len(fit.resid)) == (60, 60)


def test_least_squares_has_the_statistics_of_the_weighted_rows_that_are_left():
    data = spoilt_table()
    fit = ols("y ~ a + b + c", data, robust=True)
    weights = fit.row_weights[8:]
    expected = smf.wls("y ~ a + b + c", data[8:], weights=weights).fit()
    for name in ("params", "bse", "pvalues", "rsquared", "rsquared_adj", "fvalue", "aic", "bic"):
        np.testing.assert_allclose(getattr(fit, name), getattr(expected, name), err_msg=name)
    robust = expected.get_robustcov_results("HC3").bse
    np.testing.assert_allclose(fit.std_errors("hc3"), robust)


@pytest.mark.filterwarnings("ignore:Far outside")
@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("octane ~ .", {}),
        ("octane ~ msc(cols('nm*'))", {}),
        ("octane ~ cols('nm*') + unshrunk(batch)", {"weights": "w"}),
        ("octane ~ cols('nm*')", {"keep": 30, "groups": "pair"}),
    ],
)
def test_each_fold_finds_its_own_outliers(formula, options):
    data = ruined("X and y")
    if formula != "octane ~ .":
        rows = np.arange(60)
        data = data.assign(batch=np.where(rows % 3, "a", "b"), w=1 + rows % 2, pair=rows // 2)
    fit = pls(formula, data, 3, robust=True, cv=4, **options)
    expected = pd.Series(np.nan, data.index)
    for fold in range(4):
        test = fit.cv.folds == fold
        expected[test] = pls(formula, data[~test], 3, robust=True, **options).predict(data[test])
    np.testing.assert_allclose(fit.cv.predictions, expected, rtol=1e-8)
    weights = fit.row_weights * data.get(options.get("weights"), 1)
    msep = np.average((expected - data["octane"]) ** 2, weights=weights)
    assert fit.cv.msep.iloc[0, 3] == pytest.approx(msep)


@pytest.mark.filterwarnings("ignore:Far outside")
def test_nested_validation_redoes_the_weights_and_the_search():
    data, outer = spoilt_table(), np.arange(80) % 3
    found = pls("y ~ .", data, robust=True).nested_cv(outer).predictions
    for fold in range(3):
        own = pls("y ~ .", data[outer != fold], robust=True)
        np.testing.assert_allclose(found[outer == fold], own.predict(data[outer == fold]))


def test_the_weights_ignore_units_origins_and_the_order_of_the_rows():
    data = spoilt_table()
    data.loc[9, "y"] += 1.3  # so that a weight lies between 0 and 1
    weights = ols("y ~ .", data, robust=True).row_weights
    other = (data * [1e6, 1e-3, -1, 50] + [1e8, 0, 5, -1e3]).sample(frac=1, random_state=0)
    assert weights.between(0.1, 0.99).any()
    np.testing.assert_allclose(
        ols("y ~ .", other, robust=True).row_weights.sort_index(), weights, atol=1e-6
    )


@pytest.mark.parametrize("term", ["site", "unshrunk(site)"])
@pytest.mark.parametrize("level", ["first", "rare"])
@pytest.mark.parametrize("count", [1, 2, 5])
def test_a_small_level_with_a_large_effect_is_no_outlier(term, level, count):
    data = table().assign(site=np.where(np.arange(80) % 2, "m", "n"))
    data.loc[: count - 1, "site"] = level
    data.loc[: count - 1, "y"] += 50
    data.loc[40, "y"] += 5
    assert rejected(ols(f"y ~ a + b + c + {term}", data, robust=True)) == [40]


@pytest.mark.filterwarnings("ignore:.*replicate scans")
@pytest.mark.parametrize(("noise", "groups"), [(0, None), (1e-4, "sample")])
def test_replicates_do_not_vouch_for_a_wrong_reference_value(noise, groups):
    data = GASOLINE.copy().assign(sample=np.arange(60))
    data.loc[20, "octane"] += 3
    data = pd.concat([data] * 3, ignore_index=True)
    data[CHANNELS] += noise * np.random.default_rng(0).normal(size=(180, 401))
    fit = pls("octane ~ cols('nm*')", data, 4, robust=True, groups=groups)
    assert rejected(fit) == [20, 80, 140]


def test_one_wrong_response_of_several_rejects_the_row():
    data = table().assign(z=lambda d: 1e4 * (d["a"] + 0.1 * np.cos(np.arange(80))))
    data.loc[5, "y"] += 4
    data.loc[6, "z"] += 2e4
    assert rejected(pls("cbind(y, z) ~ .", data, robust=True)) == [5, 6]


def test_an_exact_relation_keeps_all_its_rows():
    data = table().assign(y=lambda d: 1 + d["a"] - d["b"])
    data.loc[7, "y"] += 1e-2
    fit = ols("y ~ .", data, robust=True)
    assert fit.row_weights.tolist() == [1] * 7 + [0] + [1] * 72
    np.testing.assert_allclose(fit.params, [1, 1, -1, 0], atol=1e-12)


@pytest.mark.parametrize("p", [3, 40])
def test_the_pilot_judges_a_trusted_row_as_it_would_a_new_one(p, monkeypatch):
    rng = np.random.default_rng(0)
    F, Z, Y = np.ones((20, 1)), rng.normal(size=(20, p)), rng.normal(size=(20, 2))
    weights, units, trusted = rng.uniform(0.5, 2, 20), np.arange(20) // 2, np.arange(20) < 16
    monkeypatch.setattr("contreg.validation.pilot.MULTIPLES", np.array([0.05]))
    found = Pilot(F, Z, Y, weights, units).judge(trusted)
    centred = Z - np.average(Z, axis=0, weights=weights * trusted)
    delta = 0.05 * np.linalg.norm(centred * np.sqrt(weights * trusted)[:, None], 2) ** 2
    A, penalty = np.hstack([F, Z]), np.diag([0] + [delta] * p)
    for row in range(20):
        own = weights * trusted * (units != units[row])
        inverse = np.linalg.inv(A.T * own @ A + penalty)
        error = (Y[row] - A[row] @ inverse @ (A.T * own @ Y)) * np.sqrt(weights[row])
        expected = error / np.sqrt(1 + weights[row] * A[row] @ inverse @ A[row])
        np.testing.assert_allclose(found.errors[row] / found.inflation[row], expected, rtol=1e-7)


def test_intervals_cover_ordinary_rows_and_are_as_narrow_as_without_the_outliers():
    covered, widths, new = [], [], table(99, 400)
    for seed in range(8):
        robust, clean = ridge("y ~ .", spoilt_table(seed), robust=True), ridge("y ~ .", table(seed))
        ours, theirs = (fit.predict(new, interval="prediction") for fit in (robust, clean))
        covered.append(new["y"].between(ours["lower"], ours["upper"]).mean())
        widths.append(
            (ours["upper"] - ours["fit"]).mean() / (theirs["upper"] - theirs["fit"]).mean()
        )
    assert 0.92 < np.mean(covered) < 0.98
    assert 0.95 < np.mean(widths) < 1.1


def test_everything_else_works_on_a_robust_fit(tmp_path):
    data = spoilt_table()
    fit = cr("y ~ .", data, robust=True)
    assert "8 rows rejected" in str(fit.summary())
    assert fit.at(gamma=1, ncomp=1).anova().loc["b", "msep_change"] > 2
    assert fit.std_errors("bootstrap", 50)["a"] < 0.1
    assert rejected(fit.at(gamma=1)) == rejected(fit.update(". ~ . - c")) == list(range(8))
    assert pickle.loads(pickle.dumps(fit)).at(gamma=1).cv.rmsep.shape[0] == 1
    assert compare("y ~ .", data, robust=True).table["rmsep"].max() < 0.4
    fit.save(tmp_path / "model")
    np.testing.assert_allclose(
        contreg.load(tmp_path / "model").predict(data[8:]), fit.predict()[8:]
    )


@pytest.mark.parametrize(
    ("formula", "rows", "message"),
    [
        ("y ~ a", 7, "at least 8 rows"),
        ("I(y > 2) ~ a", 80, "only two values"),
        ("I(y * (y > 4)) ~ c", 80, "nearly always the same"),
        ("factor(y > 0) ~ a", 80, "which a class does not have"),
    ],
)
def test_refusals(formula, rows, message):
    with pytest.raises(ValueError, match=message):
        cr(formula, table()[:rows], robust=True)


def test_diagnostics_flag_the_rejected_rows_and_judge_them_as_new_ones():
    data = spoilt_table()
    fit = ols("y ~ .", data, robust=True)
    table = fit.diagnostics(level=0.999)
    assert table.index[table["outlier"]].tolist() == list(range(8))
    plain = ols("y ~ .", data[8:], weights=fit.row_weights[8:])
    for name in ("studentized", "cooks_d", "t2"):
        np.testing.assert_allclose(table[name][:8], plain.diagnostics(data[:8])[name], 0.02)
    assert table["leverage"].sum() == pytest.approx(4)


def test_a_robust_calibration_is_that_of_the_weighted_rows():
    data = ruined("X and y")[["octane", *CHANNELS[::10]]]
    fit = calibrate("octane ~ .", data, robust=True, cv=np.arange(60) % 2)
    assert rejected(fit) == BAD
    np.testing.assert_allclose(
        fit.params, calibrate("octane ~ .", data, weights=fit.row_weights).params
    )
    expected = calibrate("octane ~ .", data[1::2], robust=True).predict(data[::2])
    np.testing.assert_allclose(fit.cv.predictions[::2], expected)
    assert "6 rows rejected" in str(fit.summary())
    assert fit.diagnostics()["outlier"][BAD].all()


def test_each_shuffle_finds_its_own_outliers():
    data = spoilt_table()
    test = pls("y ~ .", data, 2, robust=True).permutation_test(19)
    assert test.pvalue == 0.05
    assert test.null.abs().max() < 0.5


@pytest.mark.parametrize("kind", [None, "qq", "outliers", "scores", "correlation", "effects"])
def test_plots_of_a_robust_fit(kind):
    drawn = pls("y ~ .", spoilt_table(), 2, robust=True).plot(kind)
    axes = drawn.axes if kind in (None, "effects") else [drawn]
    assert all(np.isfinite([ax.get_xlim(), ax.get_ylim()]).all() for ax in axes)
    plt.close("all")


@pytest.mark.parametrize("seed", range(6))
def test_the_long_tail_of_real_spectra_is_kept(seed):
    meat = datasets.load("tecator").drop_duplicates().sample(145, random_state=seed)
    assert len(rejected(pls("fat ~ cols('ch*')", meat, 10, robust=True))) <= 5


def test_the_estimator_is_the_same_fit():
    data = spoilt_table()
    model = ContinuumRegressor(robust=True).fit(data[["a", "b", "c"]], data["y"])
    fit = cr("y ~ .", data, robust=True)
    np.testing.assert_allclose(model.coef_, fit.params[1:])
    np.testing.assert_allclose(model.row_weights_, fit.row_weights)


def curved(seed, n):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame({"x": rng.uniform(0, 10, n), "a": rng.normal(size=n)})
    data["f"] = rng.choice(list("pqrs"), n)
    data["a_in_s"] = data["a"] * (data["f"] == "s")
    noise = 0.2 * rng.normal(size=n)
    return data.assign(wave=np.sin(data["x"]) + noise, y=data["a"] + data["a_in_s"] + noise)


@pytest.mark.parametrize(
    ("formula", "n"),
    [
        ("y ~ a * f + x", 100),
        ("y ~ a * f", 100),
        ("y ~ a + unshrunk(f + a:f)", 100),
        ("y ~ a + a_in_s + x", 100),
        ("wave ~ bs(x, df=10)", 100),
        ("wave ~ bs(x, df=6) + a", 500),
        ("wave ~ poly(x, 5)", 300),
        ("wave ~ bs(x, df=12)", 30),
    ],
)
def test_no_level_and_no_end_of_a_curve_is_cut_off(formula, n):
    for seed in range(8):
        data = curved(seed, n)
        assert len(rejected(ridge(formula, data, 0.1, robust=True))) <= 1
        middle = (data["x"] - 5).abs().idxmin()
        data.loc[middle, ["y", "wave"]] += 8
        assert middle in rejected(ridge(formula, data, 0.1, robust=True))


def test_rejecting_many_rows_is_worth_a_warning():
    data = table()
    data.loc[:17, "y"] += 10
    with pytest.warns(UserWarning, match="rejected 18 of 80 rows"):
        ols("y ~ .", data, robust=True)


@pytest.mark.parametrize("seed", range(5))
def test_a_fifth_of_the_responses_cannot_hide_each_other(seed):
    data = GASOLINE.sample(frac=1, random_state=seed, ignore_index=True)
    data.loc[:11, "octane"] += 4
    assert rejected(pls("octane ~ .", data, 3, robust=True)) == list(range(12))


@pytest.mark.parametrize("count", [3, 5, 8])
def test_one_wrong_row_does_not_take_its_small_level_with_it(count):
    for seed in range(5):
        data = table(seed).assign(site=np.where(np.arange(80) < count, "rare", "usual"))
        data.loc[: count - 1, "y"] += 50
        data.loc[0, "y"] += 30
        assert rejected(ols("y ~ .", data, robust=True)) == [0]


@pytest.mark.parametrize("seed", range(5))
def test_wild_values_in_an_interaction_are_rejected(seed):
    data = curved(seed, 200).assign(y=lambda d: d["y"] + d["x"] * (1 + (d["f"] == "q")))
    wrong = data.index[data["x"] > 3][:16]
    data.loc[wrong, "x"] *= 10
    assert rejected(ols("y ~ (x + a) * f", data, robust=True)) == wrong.tolist()


@pytest.mark.parametrize("seed", [11, 23, 0, 1])
def test_a_few_wrong_rows_do_not_take_over_a_small_level(seed):
    rng = np.random.default_rng(seed)
    level, z = rng.choice(4, 200, p=[0.5, 0.3, 0.12, 0.08]), rng.normal(size=200)
    y = np.array([0, 1, -4, 8])[level] * (1 + z) + 0.3 * rng.normal(size=200)
    data = pd.DataFrame({"level": level, "z": z, "y": y + 8 * (np.arange(200) < 20)})
    assert rejected(ols("y ~ z * factor(level)", data, robust=True)) == list(range(20))


@pytest.mark.parametrize("count", [1, 6])
@pytest.mark.parametrize("term", ["bs(x, df=7)", "ns(x, df=6)", "poly(x, 6)"])
def test_a_wild_value_under_a_curve_is_rejected(term, count):
    data = curved(0, 200)
    data.loc[: count - 1, "x"] = 99 if term.startswith("poly") else 999
    fit = ols(f"wave ~ {term} + a", data, robust=True)
    assert rejected(fit) == list(range(count))
    assert fit.resid[count:].std() < 0.25


def test_the_tail_of_a_skewed_variable_is_no_fault_under_a_curve_in_its_logarithm():
    data = curved(0, 300).assign(size=lambda d: np.exp(2 * d["a"]))
    assert rejected(ols("I(y - a_in_s) ~ bs(log(size), df=4)", data, robust=True)) == []


def test_a_curve_in_a_variable_that_is_not_in_the_data():
    data = curved(0, 100)
    outside = ols("wave ~ bs(t, df=7)", data[["wave"]], robust=True, env={"t": data["x"]})
    np.testing.assert_allclose(outside.params, ols("wave ~ bs(x, df=7)", data, robust=True).params)
