"""unshrunk() and offset(), from the formula to the summary and the saved model."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from cases import METHODS, splits_of
from contreg import compare, cpr, cr, datasets, load, lsrr, ols, pcr, pls, ridge

HALD = datasets.load("hald")


def trial(seed, n=40, p=6, signal=1.0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p)) + rng.normal(size=(n, 1))
    data = pd.DataFrame(X).add_prefix("x")
    data["dose"], data["site"] = rng.permutation(n) % 2, np.resize(list("abc"), n)
    data["y"] = data.dose + signal * X @ rng.normal(size=p) / np.sqrt(p) + rng.normal(size=n)
    return data


def words(fit):
    return " ".join(str(fit.summary()).split())


def two_steps(method, train, new, weights):
    """Predict by least squares on dose and site, and by the method on what those leave."""

    def matrices(data):
        U = np.column_stack([np.ones(len(data)), data.dose, data.site == "b", data.site == "c"])
        return U, data.filter(regex="^[xy]")

    (U, rest), (new_U, new_rest), roots = matrices(train), matrices(new), np.sqrt(weights)[:, None]
    parts = np.linalg.lstsq(U * roots, rest * roots)[0]
    left = rest - U @ parts
    # A second pass, or rounding error would count as one more axis of wide data.
    left -= U @ np.linalg.lstsq(U * roots, left * roots)[0]
    inner = method("y ~ .", left, weights=weights)
    return new_U @ parts[:, -1] + inner.predict(new_rest - new_U @ parts)


@pytest.mark.parametrize("name", METHODS)
@pytest.mark.parametrize(("p", "cv"), [(6, 4), (6, "loo"), (30, 4)])
def test_it_is_the_two_step_fit_in_the_folds_too(name, p, cv):
    data, weights = trial(p, 24, p), np.resize([1.0, 2.0, 3.0, 1.5, 1.0], 24)
    fit = METHODS[name]("y ~ unshrunk(dose + site) + .", data, cv=cv, weights=weights)
    new = trial(1, 9, p)
    assert_allclose(fit.predict(new), two_steps(METHODS[name], data, new, weights), atol=1e-7)
    for train, test in splits_of(fit)[:4]:
        expected = two_steps(METHODS[name], data.iloc[train], data.iloc[test], weights[train])
        assert_allclose(fit.cv.predictions.iloc[test], expected, atol=1e-6)


def test_ridge_has_a_penalty_of_zero_on_them():
    X = np.column_stack([np.ones(13), HALD.iloc[:, :4]])
    expected = np.linalg.solve(X.T @ X + np.diag([0, 50, 0, 50, 0]), X.T @ HALD.y)
    fit = ridge("y ~ x1 + unshrunk(x2) + x3 + unshrunk(x4)", HALD, delta=50)
    assert_allclose(fit.params, expected, rtol=1e-8)


@pytest.mark.parametrize(
    "formula", ["unshrunk(bs(x0, df=4)) + x1 + x2", "unshrunk(site) * poly(x0, 2)"]
)
def test_learned_terms_are_learned_in_each_fold(formula):
    data = trial(0)
    fit = pls(f"y ~ {formula} + offset(scale(x3))", data, 1, cv=4, scale=True)
    for train, test in splits_of(fit):
        expected = fit.update(data=data.iloc[train]).predict(data.iloc[test])
        assert_allclose(fit.cv.predictions.iloc[test], expected, atol=1e-8)


@pytest.mark.parametrize(
    ("formula", "unshrunk"),
    [
        (". + unshrunk(dose)", ["dose"]),
        ("unshrunk(dose) * x0", ["dose"]),
        ("unshrunk(dose * x0) + x1", ["dose", "x0", "dose:x0"]),
        ("x0 * dose + unshrunk(dose:x0)", ["x0:dose"]),
        ("unshrunk(site + dose) + x0 - dose", ["site[T.b]", "site[T.c]"]),
        ('unshrunk(cols("x[01]") + offset(x2)) + x3', ["x0", "x1"]),
        ("unshrunk(site - 1) + x0", ["site[a]", "site[b]", "site[c]"]),
    ],
)
def test_the_terms_inside_are_marked(formula, unshrunk):
    design = pls(f"y ~ {formula}", trial(0), 1).analysis.design
    assert design.predictors[list(design.unshrunk)].tolist() == unshrunk


def test_a_pretreatment_of_the_rest_leaves_them_out():
    data = trial(0)
    fit = pls("y ~ unshrunk(dose + site) + snv(.)", data, 2)
    assert_allclose(fit.params, fit.update('. ~ unshrunk(dose + site) + snv(cols("x*"))').params)


@pytest.mark.parametrize("name", METHODS)
def test_an_offset_is_taken_from_the_response(name):
    fit = METHODS[name]("y ~ offset(x1) + .", HALD)
    plain = METHODS[name]("I(y - x1) ~ x2 + x3 + x4", HALD)
    assert fit.params["offset(x1)"] == 1
    assert_allclose(fit.params.drop("offset(x1)"), plain.params, rtol=1e-7)
    assert_allclose(fit.cv.predictions, plain.cv.predictions + HALD.x1, rtol=1e-7)
    limits = [one.predict(HALD, interval="prediction") for one in (fit, plain)]
    assert_allclose(limits[0], limits[1].add(HALD.x1, axis=0), rtol=1e-6)


def test_a_function_of_ones_own_may_still_be_called_offset():
    fit = ols("y ~ offset(x1) + x2", HALD, env={"offset": lambda x: x - 1})
    assert_allclose(fit.params, ols("y ~ I(x1 - 1) + x2", HALD).params)


@pytest.mark.parametrize("method", [cr, pls, pcr, cpr, lsrr, ridge])
def test_alone_they_are_least_squares(method):
    data = trial(0)
    fit, expected = method("y ~ unshrunk(dose + site)", data), ols("y ~ dose + site", data)
    assert_allclose(fit.summary().coefficients, expected.summary().coefficients)
    assert_allclose(fit.anova(), expected.anova())
    assert_allclose(fit.cv.predictions, expected.cv.predictions)
    limits = [one.predict(data, interval="prediction") for one in (fit, expected)]
    assert_allclose(*limits)
    assert "factors" not in words(fit)


def test_automatic_scaling_looks_only_at_the_others():
    data = trial(0).assign(dose=lambda d: 1e6 * d.dose)
    assert "not scaled" in words(pls("y ~ unshrunk(dose) + x0 + x1", data))
    assert "mixed units" in words(pls("y ~ dose + x0 + x1", data))


@pytest.mark.parametrize(("p", "ncomp"), [(6, 2), (30, 2), (30, 0), (80, 2), (80, 0)])
def test_the_summary_always_has_their_intervals(p, ncomp):
    fit = pls("y ~ unshrunk(dose) + .", trial(0, 50, p), ncomp)
    line = next(line for line in str(fit.summary()).splitlines() if line.startswith("dose"))
    expected = [fit.params["dose"], fit.bse["dose"], *fit.conf_int().loc["dose"]]
    assert_allclose(np.array(line.split()[1:], float), expected, rtol=1e-3)
    assert ("rests on a normal prior" in words(fit)) == (p > 50)
    assert ("every other slope is 0" in words(fit)) == (ncomp == 0)


def test_zero_factors_are_the_regression_on_them():
    data = trial(1, 40, 20, signal=0)
    fit = pls("y ~ unshrunk(dose) + .", data)
    assert "Zero factors won: the regression on the unshrunk terms alone" in words(fit)
    assert_allclose(fit.fittedvalues, ols("y ~ dose", data).fittedvalues)


def test_aliased_ones_are_marked_whatever_their_units():
    data = trial(0).assign(twin=lambda d: 1e7 * d.dose)
    fit = pls("y ~ unshrunk(dose + twin + x0) + x1 + x2", data, 1)
    assert fit.bse.isna().tolist() == [False, True, True, False, False, False]
    assert fit.conf_int()["lower"].isna().equals(fit.bse.isna())


def test_a_randomised_treatment_is_not_shrunk():
    fits = [pls("y ~ unshrunk(dose) + . - site", trial(seed, 80, 30), cv=5) for seed in range(150)]
    assert abs(np.mean([fit.params["dose"] for fit in fits]) - 1) < 0.05
    limits = pd.DataFrame([fit.conf_int().loc["dose"] for fit in fits])
    assert np.mean((limits.lower < 1) & (limits.upper > 1)) >= 0.93


def test_they_are_saved_and_loaded(tmp_path):
    data, new = trial(0), trial(1)
    fit = cr("y ~ unshrunk(site * dose) + bs(x0, df=4) + x1 + offset(x2 / 2)", data, 0.5, 2)
    fit.save(tmp_path / "model")
    model = load(tmp_path / "model")
    for options in [{"interval": "prediction"}, {"interval": "confidence"}, {"type": "terms"}]:
        pd.testing.assert_frame_equal(model.predict(new, **options), fit.predict(new, **options))


def test_every_method_is_compared_with_them():
    data = trial(0)
    methods = compare("y ~ unshrunk(dose) + .", data, cv=4)
    alone = ridge("y ~ unshrunk(dose) + .", data, cv=4)
    assert_allclose(methods["ridge"].params, alone.params)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ unshrunk() + x0", "is empty"),
        ("y ~ unshrunk(dose):x0", "whole term inside"),
        ("y ~ log(unshrunk(x0))", "outermost"),
        ("y ~ unshrunken(x0)", "Did you mean 'unshrunk'"),
        ("y ~ offset(x0) * dose", "cannot be part of an interaction"),
        ("y ~ offset(site) + x0", "one number for each row"),
        ('y ~ offset(cols("x*")) + dose', "several columns"),
        ("y ~ offset(y) + x0", "also part of a predictor"),
        ("offset(y) ~ x0", "no response"),
    ],
)
def test_mistakes_are_explained(formula, message):
    with pytest.raises(ValueError, match=message):
        pls(formula, trial(0), 1)


@pytest.mark.parametrize("cv", ["loo", 5])
@pytest.mark.parametrize("method", [ridge, pls, cr])
def test_a_level_that_training_lacks_has_no_say_in_the_choice(method, cv):
    data = trial(0).assign(y=lambda d: d.y + 100 * (d.site == "a"))
    fits = [
        method(formula, data.assign(site=data.site.mask(data.index == 5, name)), cv=cv)
        for formula, name in [("y ~ unshrunk(site) + .", "E"), ("y ~ 0 + unshrunk(site) + .", "z")]
    ]
    assert_allclose(fits[0].cv.rmsep, fits[1].cv.rmsep, rtol=1e-6)
    assert fits[0].cv.chosen.rmsep < 2
    assert fits[0].cv.predictions.isna().to_numpy().nonzero()[0].tolist() == [5]
    assert "1 not tested" in words(fits[0])
    assert fits[0].nested_cv().rmsep < 2


def test_groups_that_are_an_unshrunk_factor_cannot_choose_a_setting():
    with pytest.raises(ValueError, match="Every held-out row has a level"):
        ridge("y ~ unshrunk(site) + .", trial(0), groups="site")
    assert ridge("y ~ unshrunk(site) + .", trial(0), 5, groups="site").bse["x0"] > 0


def test_subtracting_an_unshrunk_term_removes_its_mark():
    fit = ridge("y ~ unshrunk(dose) + x0", trial(0), 50).update(". ~ . - unshrunk(dose) + dose")
    assert_allclose(fit.params, ridge("y ~ x0 + dose", trial(0), 50).params)


@pytest.mark.parametrize("old", ["x0 + offset(x1)", "offset(x1) + x0"])
def test_update_keeps_an_offset_out_of_a_product(old):
    fit = ols(f"y ~ {old}", trial(0)).update(". ~ . * dose")
    assert_allclose(fit.fittedvalues, ols("y ~ x0 * dose + offset(x1)", trial(0)).fittedvalues)


def test_one_model_has_one_q2_however_it_is_written():
    formulas = {"plain": "y ~ dose + x0", "kept": "y ~ unshrunk(dose) + x0"}
    table = compare(formulas, trial(0), methods=["OLS"]).table
    assert_allclose(table["q2"], ols(formulas["plain"], trial(0)).cv.chosen.q2)


@pytest.mark.parametrize("method", ["hc3", "hac"])
def test_residuals_of_an_interpolating_fit_give_no_robust_errors(method):
    with pytest.raises(ValueError, match="jackknife"):
        pls("y ~ unshrunk(dose) + .", trial(0, p=200), 12).std_errors(method)
