"""Selection by `keep` is a part of training, wherever rows are held out."""

import pickle

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

from contreg import compare, cr, load, ols, pls, ridge


def sparse(n=40, p=60, seed=0, slope=2):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(n, p))).add_prefix("x")
    y = slope * (frame["x3"] - frame["x17"] + frame["x40"]) + rng.normal(size=n)
    return frame.assign(y=y, g=rng.choice(list("ab"), n), w=rng.uniform(0.5, 2, n))


DATA, FOLDS = sparse(), np.arange(40) % 4
FORMULA = "y ~ cols('x*')"


def without_each_fold(make):
    parts = [make(f != FOLDS).predict(DATA[f == FOLDS]) for f in range(4)]
    return pd.concat(parts).sort_index()


def test_it_finds_the_true_predictors_and_fits_only_those():
    fit = pls(FORMULA, DATA, ncomp=2, keep=3)
    assert fit.kept.tolist() == ["x3", "x17", "x40"]
    pd.testing.assert_series_equal(fit.params, pls("y ~ x3 + x17 + x40", DATA, ncomp=2).params)
    np.testing.assert_allclose(fit.predict(DATA[fit.kept]), fit.fittedvalues)
    assert pls(FORMULA, DATA.assign(x3=DATA["x3"] / 1e6), 2, keep=3).kept.equals(fit.kept)


@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("formula", [FORMULA, "y ~ scale(cols('x*')) + x1:x2 + unshrunk(g)"])
def test_each_fold_selects_its_own(formula, scale):
    options = {"ncomp": 2, "keep": 8, "weights": "w", "scale": scale}
    fit = pls(formula, DATA, cv=FOLDS, **options)
    expected = without_each_fold(lambda train: pls(formula, DATA[train], **options))
    np.testing.assert_allclose(fit.cv.predictions, expected, atol=1e-8)
    kept = [pls(formula, DATA[f != FOLDS], **options).kept for f in range(4)]
    shares = pd.Series(np.concatenate(kept)).value_counts() / 4
    np.testing.assert_allclose(fit.survival[shares.index], shares)
    np.testing.assert_allclose(fit.predict(DATA), fit.fittedvalues)


@pytest.mark.parametrize("scale", [False, True])
def test_nested_validation_searches_the_number_again(scale):
    def make(rows):
        return pls(FORMULA, DATA[rows], keep=[2, 3, 10], cv=FOLDS[rows], scale=scale)

    fit = make(FOLDS >= 0)
    nested = fit.nested_cv()
    np.testing.assert_allclose(nested.predictions, without_each_fold(make), atol=1e-8)
    assert len(fit.kept) == 3 and "keep" in nested.choices
    assert fit.at(ncomp=1).kept.equals(fit.kept)
    assert len(fit.update(keep=5).kept) == 5


def test_noise_predicts_nothing_and_least_squares_claims_nothing():
    noise = sparse(p=200, slope=0)
    fit = ols(FORMULA, noise, keep=10)
    assert fit.cv.description == "10 random folds"
    assert fit.rsquared > 0.7 and fit.cv.chosen["q2"] < 0.05
    assert fit.permutation_test(9).pvalue > 0.1
    assert "std err" not in str(fit.summary()) and "10 of 200" in str(fit.summary())
    for call in fit.conf_int, fit.anova, lambda: fit.pvalues:
        with pytest.raises(ValueError, match="pure noise"):
            call()


def test_intervals_cover_on_average_after_selecting_noise():
    new, covered = sparse(500, 200, seed=100, slope=0), []
    for seed in range(12):
        fit = ols(FORMULA, sparse(p=200, seed=seed, slope=0), keep=10)
        limits = fit.predict(new, interval="prediction")
        covered.append(new["y"].between(limits["lower"], limits["upper"]).mean())
    assert 0.93 < np.mean(covered) < 0.97


def test_it_saves_pickles_compares_and_plots(tmp_path):
    fit = cr(FORMULA + " + unshrunk(g)", DATA, keep=4, cv=4)
    fit.save(tmp_path / "model")
    new = DATA[[*fit.kept, "g"]]
    for copy in load(tmp_path / "model"), pickle.loads(pickle.dumps(fit)):
        expected = fit.predict(new, interval="prediction")
        pd.testing.assert_frame_equal(copy.predict(new, interval="prediction"), expected)
    assert len(compare(FORMULA, DATA, methods=["OLS", "PLS"], keep=3, cv=4)["OLS"].kept) == 3
    plt.switch_backend("agg")
    assert fit.plot("kept").lines[0].get_ydata().max() == 100
    assert len(fit.plot("spectra").collections[0].get_segments()) == 40
    plt.close("all")


@pytest.mark.parametrize("keep", [0, 2.5, "5", [], True, 61])
def test_a_wrong_number_is_refused(keep):
    with pytest.raises(ValueError, match="keep="):
        ridge(FORMULA, DATA, keep=keep)
