"""`update`, and what is done term by term: dropping, predicting and drawing."""

import copy
import pickle
from functools import partial
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from sklearn.model_selection import KFold

from cases import METHODS
from contreg import cpr, cr, datasets, load, ols, pls, ridge

HALD = datasets.load("hald")
PROSTATE = datasets.load("prostate").assign(grade=lambda d: pd.Categorical(d.gleason.clip(upper=8)))


@pytest.fixture(autouse=True)
def no_windows():
    plt.switch_backend("agg")
    yield
    plt.close("all")


@pytest.mark.parametrize(
    ("old", "change", "meant"),
    [
        ("y ~ x1", ". ~ . + x2", "y ~ x1 + x2"),
        ("y ~ .", "~ . - x2", "y ~ x1 + x3 + x4"),
        ("y ~ x1 + x2", "log(.) ~ .^2", "log(y) ~ x1 * x2"),
        ("y ~ x1 + x2", ". ~ x3 * .", "y ~ x3 * (x1 + x2)"),
        ("y ~ x1 - 1", ". ~ x2 + .", "y ~ x2 + x1 - 1"),
        ("y ~ x1 - 1", ". ~ . + 1", "y ~ x1"),
        ("y ~ .", "x1 ~ .", "x1 ~ x2 + x3 + x4"),
        ("y ~ x1", ". ~ unshrunk(.) + x2 + x3", "y ~ unshrunk(x1) + x2 + x3"),
        ("y ~ x1", ". ~ snv(.)", "y ~ snv(.)"),
        ("y ~ offset(x1) + x2", ". ~ . + I(x3 * .5)", "y ~ offset(x1) + x2 + I(x3 * .5)"),
    ],
)
def test_a_dot_stands_for_the_old_side(old, change, meant):
    found, expected = ridge(old, HALD, 30).update(change), ridge(meant, HALD, 30)
    pd.testing.assert_series_equal(found.params, expected.params)


@pytest.mark.parametrize(
    ("method", "given", "changes"),
    [
        (cr, {"cv": 4, "seed": 3}, {"gamma": 0.5}),
        (cr, {"gamma": 0.5, "ncomp": 2}, {"gamma": None, "ncomp": None}),
        (cr, {"delta": 9, "ncomp": 2}, {"deflate": True}),
        (cr, {"criterion": lambda r2, var: r2 * var, "ncomp": 1}, {"deflate": True, "ncomp": 2}),
        (cpr, {"ncomp": 2, "weights": "x1"}, {"weights": None, "scale": True}),
        (pls, {"select": "one-se"}, {"subset": "x1 > 1"}),
        (ridge, {}, {"df": 2}),
        (ridge, {"select": "hkb"}, {"scale": True}),
    ],
)
def test_an_update_is_the_edited_call(method, given, changes):
    found = method("y ~ .", HALD, **given).update(**changes)
    assert str(found.summary()) == str(method("y ~ .", HALD, **given | changes).summary())


def test_an_update_keeps_what_at_settled():
    fit = cr("lpsa ~ lcavol + pgg45 + svi", PROSTATE).at(gamma=0.5, ncomp=1)
    expected = cr("lpsa ~ lcavol + pgg45", PROSTATE, 0.5, 1, scale=True)
    assert_allclose(fit.update(". ~ . - svi").params, expected.params)


def test_an_update_keeps_the_method_although_there_was_nothing_to_shrink():
    fit = ridge("y ~ unshrunk(x1)", HALD, 30).update(". ~ . + x2 + x3")
    assert_allclose(fit.params, ridge("y ~ unshrunk(x1) + x2 + x3", HALD, 30).params)


def test_an_update_sees_the_names_of_both_callers():
    def fit_elsewhere():
        def halved(x):
            return x / 2

        return ols("y ~ halved(x1)", HALD, cv=KFold(3).split(HALD))

    power = 2
    found = fit_elsewhere().update(". ~ . + I(x2 ** power)")
    assert_allclose(found.params, ols("y ~ I(x1 / 2) + I(x2 ** 2)", HALD).params)
    assert found.cv.description == f"{power + 1} given splits"


def test_a_pickle_leaves_the_callers_data_behind():
    fit = ols("y ~ np.log(x1)", HALD)
    assert_allclose(copy.deepcopy(fit).update().params, fit.params)
    twin = pickle.loads(pickle.dumps(fit))
    assert_allclose(twin.update(data=HALD).params, fit.params)
    with pytest.raises(ValueError, match="Give it: update"):
        twin.update()
    with pytest.raises(TypeError, match="Did you mean 'ncomp'"):
        fit.update(ncomps=2)


def paired(fit, reference, weights):
    losses = [(one.cv.predictions - PROSTATE.lpsa) ** 2 for one in (fit, reference)]
    share, differences = weights / weights.sum(), losses[0] - losses[1]
    mean = share @ differences
    se = np.linalg.norm(share * (differences - mean)) * np.sqrt(97 / 96)
    return [np.sqrt(share @ losses[0]), mean, se]


@pytest.mark.parametrize("name", [name for name in METHODS if name != "ols"])
@pytest.mark.parametrize("age", ["age", "bs(age, df=4)"])
def test_dropping_a_term_is_refitting_without_it(name, age):
    weights = 1.0 + np.arange(97) % 3
    formula = f"lpsa ~ unshrunk(svi) + lcavol * grade + {age} + lweight"
    fit = METHODS[name](formula, PROSTATE, cv=3, scale=True, weights=weights)
    table = fit.anova()
    assert_allclose(table.loc["<none>", "rmsep"], fit.cv.chosen["rmsep"])
    for term, gone in {"svi": "svi", age: age, "grade": "grade - lcavol:grade"}.items():
        expected = paired(fit.update(f". ~ . - {gone}"), fit, weights)
        assert_allclose(table.loc[term], expected, rtol=1e-5)
    assert_allclose(fit.anova(fit.update(". ~ . - svi")).iloc[1], table.loc["svi"], rtol=1e-5)


def test_a_search_is_redone_for_each_term_and_taken_at_its_minimum():
    table = cr("y ~ .", HALD).anova()
    for term, formula in {"<none>": "y ~ .", "x2": "y ~ . - x2"}.items():
        assert_allclose(
            table.loc[term, "rmsep"], cr(formula, HALD, select="min").cv.chosen["rmsep"]
        )


@pytest.mark.parametrize("method", [partial(ridge, delta=[0.1, 1]), METHODS["ridge"]])
def test_without_the_only_term_the_mean_is_left(method):
    fit = method("y ~ poly(x1, 2)", HALD)
    assert_allclose(fit.anova()["rmsep"].iloc[1], fit.cv.rmsep[0].iloc[0])


def test_fits_on_other_folds_are_not_paired():
    with pytest.raises(ValueError, match="different folds"):
        pls("y ~ .", HALD, 2, cv=3).anova(pls("y ~ .", HALD, 2, cv=3, seed=1))


@pytest.mark.parametrize("name", METHODS)
def test_the_terms_add_up_to_the_prediction(name):
    formula = "cbind(lpsa, lcp) ~ grade:factor(svi) + bs(age, df=4) + lcavol + offset(lweight)"
    fit = METHODS[name](formula, PROSTATE, **({"ncomp": 2} if name == "ols" else {}))
    new = PROSTATE[:5].assign(lcavol=[np.nan, 1, 2, 3, 4])
    terms = fit.predict(new, type="terms")
    labels = ["bs(age, df=4)", "lcavol", "offset(lweight)", "grade:factor(svi)"]
    assert terms["lcp"].columns.tolist() == labels
    total = terms["lcp"].sum(axis=1, skipna=False) + terms.attrs["constant"]["lcp"]
    assert_allclose(total, fit.predict(new)["lcp"])
    assert_allclose(fit.predict(type="terms").mean(), 0, atol=1e-10)


def test_a_file_of_the_first_release_says_that_it_has_no_terms():
    model = load(Path(__file__).parents[1] / "saving" / "version1.contreg")
    with pytest.raises(ValueError, match="saved by release 0.1.0"):
        model.predict(HALD, type="terms")


def test_an_effect_is_drawn_against_its_variable_with_partial_residuals():
    fit = pls("lpsa ~ bs(age, df=4) + lcavol + I(lcavol^2) + grade", PROSTATE, 3)
    terms, panels = fit.predict(type="terms"), fit.plot("effects").axes
    assert [ax.get_xlabel() for ax in panels] == ["age", "lcavol", "grade"]
    assert [tick.get_text() for tick in panels[2].get_xticklabels()] == ["6", "7", "8"]
    effect = terms["lcavol"] + terms["I(lcavol^2)"]
    for ax in panels[1], fit.plot("effects", Figure().subplots(), term="lcavol"):
        expected = np.column_stack([PROSTATE.lcavol, effect + fit.resid])
        assert_allclose(ax.collections[0].get_offsets(), expected, atol=1e-9)
        assert_allclose(np.interp(PROSTATE.lcavol, *ax.lines[0].get_data()), effect, atol=1e-9)


def test_an_interaction_has_a_curve_for_each_level():
    fit = ols("lpsa ~ lcavol * grade", PROSTATE)
    (ax,), params = fit.plot("effects").axes, fit.params
    slopes = [np.polyfit(*line.get_data(), 1)[0] for line in ax.lines[:3]]
    assert_allclose(slopes, params["lcavol"] + np.append(0, params.filter(like=":")))


def test_of_many_effects_the_largest_are_drawn():
    fit = pls("octane ~ .", datasets.load("gasoline"), 3)
    drawn = {ax.get_xlabel() for ax in fit.plot("effects").axes}
    assert drawn == set(fit.std_params.abs().nlargest(12).index)
    with pytest.raises(ValueError, match="401 effects, and ax can hold one"):
        fit.plot("effects", Figure().subplots())
    with pytest.raises(ValueError, match="not in the formula"):
        fit.plot("effects", term="nm1")


@pytest.mark.parametrize("formula", ["lpsa ~ grade / lcavol", "lpsa ~ lcavol:svi"])
def test_a_variable_that_is_only_in_a_product_is_still_the_axis(formula):
    assert ols(formula, PROSTATE).plot("effects", term="lcavol").get_xlabel() == "lcavol"
