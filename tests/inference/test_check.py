"""The check of rows in `diagnostics`, and the warning of `predict`."""

import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy import stats

import contreg
from benchmarks.spectra import simulate
from cases import DATA
from contreg import calibrate, cr, load, ols, pls, ridge
from contreg.inference.heldout import winners_luck

GASOLINE, SPECTRA = DATA["gasoline"], simulate(460, 120)
DISTANCES = ["score_distance", "orthogonal_distance"]


def table(n, seed=0):
    """In mixed units, with a rare level, a constant, and noise that follows the weights."""
    rng = np.random.default_rng(seed)
    a, b, noise, other = rng.normal(size=(4, n))
    t, w = rng.uniform(0, 10, n), rng.uniform(0.2, 5, n)
    g = np.where(np.arange(n) % 70 == 0, "rare", rng.choice(["u", "v"], n))
    columns = {"a": a, "b": 1e6 + 1e4 * b, "t": t, "g": g, "k": 3.0, "w": w}
    return pd.DataFrame(columns).assign(
        y=a + t + noise, z=a + other, yw=a + noise / np.sqrt(w), exact=2 * a + t
    )


def in_per_cent(rows):
    return rows * np.where(rows.columns == "y", 1, 100)


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ t", {}),
        ("y ~ a * g + b + t + k", {}),
        ("y ~ a + b + unshrunk(t + g)", {}),
        ("y ~ a + b + offset(t)", {}),
        ("y ~ a + bs(t, df=6)", {}),
        ("y ~ a + b + t + g", {"keep": 2}),
        ("y ~ a + t + exact", {}),
        ("yw ~ a + t", {"weights": "w"}),
        ("cbind(y, z) ~ a + t", {}),
    ],
)
def test_ordinary_rows_are_flagged_at_the_level_and_far_ones_always(formula, options):
    fit, new = ridge(formula, table(600), **options), table(3000, 1)
    fit.predict(new)  # any warning is an error
    for rows in None, new, new.drop(columns=["y", "z", "yw"]):
        assert 0.065 < fit.diagnostics(rows, 0.9)["outlier"].mean() < 0.135
    assert fit.diagnostics(new[:20].drop(columns=["y", "z", "yw"]).assign(t=30))["outlier"].all()
    assert fit.diagnostics(new.query("g == 'rare'"), 0.99)["outlier"].mean() < 0.1


def test_distances_follow_their_definitions():
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(105, 30)) + rng.uniform(size=(105, 3)) @ rng.normal(size=(3, 30))
    data, w = pd.DataFrame(X).add_prefix("x").assign(y=X[:, 0]), rng.integers(1, 4, 100)
    repeated = np.repeat(X[:100], w, axis=0)
    Z, new = ((A - repeated.mean(axis=0)) / repeated.std(axis=0) for A in (repeated, X[100:]))
    _, d, axes = np.linalg.svd(Z / np.sqrt(len(Z)), full_matrices=False)
    scores = new @ axes[:10].T
    expected = np.linalg.norm(scores / d[:10], axis=1), np.linalg.norm(new @ axes[10:].T, axis=1)
    found = pls("y ~ .", data[:100], 2, weights=w).diagnostics(data[100:])
    assert_allclose(found[DISTANCES].T, expected)


def test_the_limit_of_a_normal_cloud_is_the_chi_quantile():
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(9000, 5)), columns=list("abcdy"))
    limit = ols("y ~ .", data).diagnostics(data[list("abcd")][:1])["score_limit"].item()
    assert limit == pytest.approx(stats.chi.ppf(0.95, 4), rel=0.03)


def test_units_change_nothing():
    train, new = table(100), table(50, 1)
    found = [
        ols("y ~ a + b + t + g", train.assign(b=train.b * unit)).diagnostics(
            new.assign(b=new.b * unit)
        )
        for unit in (1, -1e-9)
    ]
    assert_frame_equal(*(one.loc[:, :"held_out_limit"] for one in found))


def test_a_fit_with_one_factor_sees_a_foreign_band():
    fit, new = cr("y ~ .", SPECTRA[:60], gamma=0.1, ncomp=1), SPECTRA[60:].drop(columns="y")
    band = 0.5 * np.exp(-(((np.arange(120) - 50) / 1.5) ** 2))
    assert fit.diagnostics(new, 0.99)["outlier"].mean() < 0.05
    assert fit.diagnostics(new + band, 0.99)["reason"].str.contains("pattern").mean() > 0.95


def test_replicates_are_held_out_together():
    rng = np.random.default_rng(0)
    scans = SPECTRA[:30].loc[np.repeat(range(30), 4)]
    scans = scans + 1e-4 * rng.normal(size=scans.shape)
    fit = pls("y ~ .", scans.reset_index(drop=True), 3, groups=np.repeat(range(30), 4))
    assert fit.diagnostics(SPECTRA[60:].drop(columns="y"))["outlier"].mean() < 0.12


@pytest.mark.parametrize("p", [2, 15, 100])
@pytest.mark.parametrize("count", [6, 12])
def test_outliers_do_not_mask_each_other(p, count):
    X = np.random.default_rng(p).normal(size=(60, p + 1))
    X[:count, 1:] += 30 / np.sqrt(min(p, 10))
    fit = pls("x0 ~ .", pd.DataFrame(X).add_prefix("x"), 1)
    is_odd = fit.diagnostics(level=0.99)["reason"].str.contains("predictors|pattern")
    assert is_odd[:count].all() and is_odd[count:].sum() <= 2


def test_a_wrong_reference_value_is_found_though_the_fit_interpolates():
    data = GASOLINE.copy()
    data.loc[7, "octane"] += 3
    fit = ols("octane ~ .", data)
    found = fit.diagnostics()
    refit = ols("octane ~ .", data.drop(index=7))
    assert abs(found["resid"][7]) < 1e-6 and "large residual" in found["reason"][7]
    assert found["held_out"][7] == pytest.approx(data.octane[7] - refit.predict(data[7:8]).item())
    assert found["studentized"].notna().all() and found["studentized"][7] > 2.5


def test_an_exact_fit_has_no_large_residuals():
    found = ols("exact ~ a + t", table(50)).diagnostics(table(200, 1))
    assert not found["reason"].str.contains("residual").any()


def test_missing_values_and_no_rows():
    fit, new = pls("y ~ a + t", table(100), 2), table(3, 5)
    new = new.assign(a=[np.nan, 0, 0], t=5.0, y=[5, np.nan, 50])
    found = fit.diagnostics(new)
    assert found["reason"].tolist() == ["not checked: missing value", "", "large residual"]
    assert found["outlier"].tolist() == [False, False, True]
    assert list(fit.diagnostics(new[:0])) == list(found)
    assert fit.predict(new).isna().tolist() == [True, False, False]


@pytest.mark.parametrize("method", [cr, partial(calibrate, cv=3)])
def test_a_loaded_model_judges_and_warns_as_its_fit(method, tmp_path):
    fit = method("y ~ .", SPECTRA[:40])
    fit.save(tmp_path / "model")
    model, new = load(tmp_path / "model"), pd.concat([SPECTRA[40:50], in_per_cent(SPECTRA[50:52])])
    found = model.diagnostics(new)
    assert_frame_equal(found, fit.diagnostics(new)[found.columns])
    assert found["outlier"][-2:].all() and len(fit.diagnostics()) == 40
    for one in fit, model:
        for interval in None, "prediction":
            with pytest.warns(UserWarning, match=r"2 of 12 rows \(50, 51\)") as caught:
                one.predict(new, interval=interval)
            assert [warning.filename for warning in caught] == [__file__]


def test_files_without_the_check_say_so(tmp_path):
    old = load(Path(__file__).parents[1] / "saving" / "version1.contreg")
    with pytest.raises(ValueError, match="version 1, which lacks the check"):
        old.diagnostics(DATA["hald"])
    pls("y ~ .", SPECTRA[:40], 2).save(tmp_path / "model", intervals=False)
    with pytest.raises(ValueError, match="intervals=False"):
        load(tmp_path / "model").diagnostics(SPECTRA)
    with pytest.warns(UserWarning, match="Far outside"):
        load(tmp_path / "model").predict(in_per_cent(SPECTRA))


def test_a_pretreatment_that_undoes_a_mistake_is_no_cause_for_alarm():
    fit, new = pls("y ~ snv(.)", SPECTRA[:60], 3), SPECTRA[60:90]
    assert_allclose(fit.predict(in_per_cent(new)), fit.predict(new))
    assert_frame_equal(fit.diagnostics(in_per_cent(new)), fit.diagnostics(new))


@pytest.mark.parametrize("term", ["bs(t, df=5)", "unshrunk(bs(t, df=12))", "poly(t, 3)"])
def test_a_curve_far_beyond_its_range_warns(term):
    fit = ridge(f"y ~ a + {term}", table(100))
    fit.predict(table(5).assign(t=10.5))
    with pytest.warns(UserWarning, match="5 of 5 rows"):
        fit.predict(table(5).assign(t=30))


@pytest.mark.parametrize("n", [8, 30, 3000])
@pytest.mark.parametrize("law", [stats.norm, stats.lognorm(1), stats.t(3), stats.poisson(0.1)])
def test_ordinary_rows_never_warn(n, law):
    rng = np.random.default_rng(n)
    for _ in range(5):
        data = pd.DataFrame(law.rvs(size=(n + 300, 12), random_state=rng)).add_prefix("x")
        data["y"] = rng.normal(size=len(data))
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            pls("y ~ .", data[:n], 1).predict(data)
        assert not caught


def test_a_kernel_is_checked_in_its_own_unit():
    fit, new = ridge("y ~ kernel(cbind(a, t))", table(150), delta=0.1, cv=3), table(1000, 1)
    fit.predict(new)
    assert fit.diagnostics(new[["a", "t"]])["outlier"].mean() < 0.15
    assert fit.diagnostics(new[["a", "t"]].assign(t=40))["outlier"].all()


def wave(n, seed):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 10, n)
    return pd.DataFrame({"x": x, "y": np.sin(x) + rng.normal(0, 0.2, n)})


@pytest.mark.parametrize("term", ["bs(x, df=6)", "cr(x, df=5)", "poly(x, 4)"])
def test_the_ends_of_a_curve_are_ordinary_and_what_lies_far_beyond_is_not(term):
    for seed in range(10):
        fit = contreg.ridge(f"y ~ {term}", wave(80, seed))
        assert fit.diagnostics(wave(300, 99)[["x"]], level=0.99)["outlier"].mean() <= 0.03
        assert fit.diagnostics({"x": [-10.0, 20.0]})["outlier"].all()


def test_a_response_is_checked_although_another_is_absent():
    data = wave(50, 0).assign(z=lambda rows: rows["x"] + rows["y"])
    fit = contreg.ols("cbind(y, z) ~ x", data)
    table = fit.diagnostics(pd.DataFrame({"x": [5.0, 5.0], "y": [0.0, 1000.0]}))
    assert table["reason"].tolist() == ["", "large residual"]
    assert table["resid[z]"].isna().all()


def test_a_wrong_unit_in_a_column_that_is_mostly_zero_gets_the_warning():
    data = wave(200, 0).assign(dose=np.where(np.arange(200) < 18, np.linspace(1, 2, 200), 0))
    fit = contreg.ols("y ~ .", data)
    fit.predict({"x": [5.0], "dose": [6.0]})
    with pytest.warns(UserWarning, match="Far outside"):
        fit.predict({"x": [5.0], "dose": [1500.0]})


def test_a_rival_that_fails_in_one_fold_does_not_blow_up_the_errors():
    press = np.array([[1.0, 0.9]] * 9 + [[1.0, 1e4]])
    assert winners_luck(press, 0) == 4
