"""`ols`, its robust errors, F tests and contrasts, against R and statsmodels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from statsmodels.stats.anova import anova_lm

from cases import METHODS, REFERENCE
from contreg import datasets, ols, pls, ridge

HALD = datasets.load("hald")
PROSTATE = datasets.load("prostate").assign(
    grade=lambda d: pd.Categorical(np.minimum(d.gleason, 8)), w=1 + np.arange(1, 98) % 3
)
R = pd.read_csv(REFERENCE / "r_analysis.csv")
MODELS = {
    "plain": ols("lpsa ~ lcavol * grade + poly(age, 2) + svi", PROSTATE),
    "weighted": ols("lpsa ~ lcavol * grade + age + svi", PROSTATE, weights="w"),
    "offset": ols("lpsa ~ lcavol + grade + offset(lweight / 2)", PROSTATE),
    "origin": ols("lpsa ~ lcavol + svi + age - 1", PROSTATE),
}
FORMULA = "lpsa ~ grade + lcavol + age + svi"
NOISES = {
    "linear": ({}, {}),
    "hc3": ({"method": "hc3"}, {"cov_type": "HC3"}),
    "hac": ({"method": "hac", "lags": 5}, {"cov_type": "HAC", "cov_kwds": {"maxlags": 5}}),
}


def from_r(model, table):
    rows = R[(R.model == model) & (R.table == table)]
    wide = rows.pivot(index="row", columns="column", values="value")
    return wide.loc[rows.row.unique(), rows.column.unique()]


def words(summary):
    return " ".join(str(summary).split())


@pytest.mark.parametrize("name", MODELS)
def test_coefficients_and_errors_are_those_of_r(name):
    fit = MODELS[name]
    errors = [fit.bse, fit.std_errors("hc3"), fit.std_errors("hac", lags=2)]
    found = pd.concat([fit.params, *errors], axis=1).filter(regex="^(?!offset)", axis=0).to_numpy()
    expected = from_r(name, "coefficients").to_numpy()
    # The two order their columns differently.
    assert_allclose(found[found[:, 0].argsort()], expected[expected[:, 0].argsort()], rtol=1e-9)


@pytest.mark.parametrize("name", MODELS)
def test_anova_is_that_of_r(name):
    found, expected = MODELS[name].anova(), from_r(name, "anova")
    assert found.index.tolist() == [*expected.index[:-1], "Residual"]
    assert_allclose(found, expected, rtol=1e-9)
    after_the_others = MODELS[name].anova(typ=2)[["sum_sq", "df", "F", "PR(>F)"]]
    assert_allclose(after_the_others, from_r(name, "Anova"), rtol=1e-9)


@pytest.mark.parametrize("name", ["plain", "offset", "origin"])
def test_terms_are_those_of_r(name):
    expected = from_r(name, "terms")
    assert_allclose(MODELS[name].predict(type="terms")[expected.columns][:3], expected, rtol=1e-9)


@pytest.mark.parametrize("formula", [FORMULA, FORMULA + " - 1", "lpsa ~ lcavol + age - 1"])
@pytest.mark.parametrize("weights", [None, PROSTATE.w])
def test_the_overall_figures_are_those_of_statsmodels(formula, weights):
    fit = ols(formula, PROSTATE, weights=weights)
    expected = smf.wls(formula, PROSTATE, weights=1 if weights is None else weights).fit()
    for name in ("fvalue", "f_pvalue", "rsquared_adj"):
        assert_allclose(getattr(fit, name), getattr(expected, name), rtol=1e-8)
    assert f"Overall F {expected.fvalue:.4g} on {expected.df_model:.0f} and" in words(fit.summary())


@pytest.mark.parametrize("noise", NOISES)
def test_tables_and_contrasts_are_those_of_statsmodels(noise):
    ours, theirs = NOISES[noise]
    fit, expected = ols(FORMULA, PROSTATE), smf.ols(FORMULA, PROSTATE).fit(use_t=True, **theirs)
    table = [expected.params, expected.bse, expected.tvalues, expected.pvalues, expected.conf_int()]
    assert_allclose(fit.summary(**ours).coefficients, np.column_stack(table), rtol=1e-8)
    assert f"Overall F {float(expected.fvalue):.4g} on" in words(fit.summary(**ours))
    assert_allclose(fit.cov_params(**ours), expected.cov_params(), rtol=1e-8)
    assert_allclose(fit.conf_int(**ours), expected.conf_int(), rtol=1e-8)
    matrix = np.random.default_rng(0).normal(size=(3, 6))
    for hypothesis in ["grade[T.7] = grade[T.8], Intercept + 60 * age = 1", matrix]:
        t, f = fit.t_test(hypothesis, **ours), fit.f_test(hypothesis, **ours)
        assert_allclose(t.summary_frame(), expected.t_test(hypothesis).summary_frame(), rtol=1e-8)
        other = expected.f_test(hypothesis)
        assert_allclose([f.fvalue, f.pvalue], [other.fvalue, other.pvalue], rtol=1e-8)


def test_robust_errors_of_several_responses_are_those_of_each():
    both = ols("cbind(lpsa, lcavol) ~ grade + age", PROSTATE, weights="w")
    alone = ols("lcavol ~ grade + age", PROSTATE, weights="w")
    for method in ("hc3", "hac"):
        assert_allclose(both.std_errors(method)["lcavol"], alone.std_errors(method))
    assert_allclose(both.anova().loc["lcavol"], alone.anova())
    assert_allclose(both.fvalue["lcavol"], alone.fvalue)
    assert_allclose(both.f_test("age", response="lcavol").pvalue, alone.pvalues["age"])
    with pytest.raises(ValueError, match="which response"):
        both.t_test("age")


def test_hc3_of_ridge_is_its_sandwich():
    fit, X = ridge("y ~ .", HALD, delta=40), np.column_stack([np.ones(13), HALD.iloc[:, :4]])
    solve = np.linalg.solve(X.T @ X + np.diag([0, 40, 40, 40, 40]), X.T)
    effects = solve * (fit.resid / (1 - np.diag(X @ solve))).to_numpy()
    assert_allclose(fit.cov_params("hc3"), effects @ effects.T, rtol=1e-6)


@pytest.mark.parametrize("name", METHODS)
def test_a_robust_summary_still_allows_for_bias(name):
    fit = METHODS[name]("y ~ .", HALD)
    table, safe = fit.summary(method="hc3").coefficients, ols("y ~ .", HALD).conf_int(method="hc3")
    assert_allclose(table["std err"], fit.std_errors("hc3"))
    assert_allclose(table["lower 95%"], np.minimum(safe["lower"], fit.params), rtol=1e-6)


def test_a_level_with_one_row_has_no_robust_error():
    fit = ols("y ~ x1 + g", HALD.assign(g=list("aaaaaabbbbbbc")))
    for method in ("hc3", "hac"):
        assert fit.std_errors(method).isna().tolist() == [False, False, True, False]
        assert fit.anova(typ=2, method=method)["F"].isna().tolist() == [False, True, True]
    assert "one row alone determines" in words(fit.summary(method="hc3"))


def test_with_groups_every_test_is_cluster_robust():
    fit = ols(FORMULA, PROSTATE, groups=np.arange(97) // 8)
    table, covariance = fit.anova(typ=2), fit.cov_params()
    assert_allclose(table.loc["age", "PR(>F)"], fit.pvalues["age"])
    assert table.loc["age", "df_denom"] == 12
    slopes = fit.params[1:]
    assert_allclose(fit.fvalue, slopes @ np.linalg.solve(covariance.iloc[1:, 1:], slopes) / 5)


def test_nested_models_are_compared_as_in_statsmodels():
    small, large = "lpsa ~ lcavol", FORMULA
    expected = anova_lm(smf.ols(small, PROSTATE).fit(), smf.ols(large, PROSTATE).fit())
    found = ols(large, PROSTATE).anova(ols(small, PROSTATE))
    columns = ["df_resid", "ssr", "df", "sum_sq", "F", "PR(>F)"]
    assert_allclose(found[columns].iloc[1], expected.iloc[1], rtol=1e-8)
    free, fixed = ols("y ~ x1 + x2", HALD), ols("y ~ x1 + offset(x2)", HALD)
    assert_allclose(fixed.anova(free)["F"].iloc[1], free.f_test("x2 = 1").fvalue)
    for other in ("y ~ x3", "y ~ x1 + offset(x3)"):
        with pytest.raises(ValueError, match="not a special case"):
            free.anova(ols(other, HALD))
    with pytest.raises(ValueError, match="different rows"):
        free.anova(ols("y ~ x1", HALD[1:]))


def test_only_what_is_estimable_is_tested():
    fit = ols("y ~ x1 + x2 + I(x1 + x2) + x3", HALD)
    plain = ols("y ~ x1 + x2 + x3", HALD)
    assert fit.anova()["df"].tolist() == [1, 1, 0, 1, 9]
    assert_allclose(fit.anova().drop("I(x1 + x2)"), plain.anova())
    assert_allclose(fit.t_test("x1 = x2").pvalue, plain.t_test("x1 = x2").pvalue)
    with pytest.raises(ValueError, match="x1 = 0 cannot be tested"):
        fit.t_test("x1")
    assert plain.f_test("x1 = 1, 2 * x1 = 2").df_num == 1
    with pytest.raises(ValueError, match="cannot all hold"):
        plain.f_test("x1 = 1, x1 = 2")


@pytest.mark.parametrize("seed", range(8))
def test_no_test_depends_on_units(seed):
    factors = 10 ** np.random.default_rng(seed).uniform(-6, 6, 5)
    plain, scaled = ols("y ~ x1 * x2 + x3", HALD), ols("y ~ x1 * x2 + x3", HALD * factors)
    for typ in (1, 2):
        assert_allclose(scaled.anova(typ=typ)["F"], plain.anova(typ=typ)["F"], rtol=1e-7)
    assert_allclose(
        scaled.f_test("x1, x3", "hc3").fvalue, plain.f_test("x1, x3", "hc3").fvalue, 1e-7
    )


def test_a_shrunken_fit_refuses_tests():
    fit = pls("y ~ .", HALD, 2)
    assert not hasattr(fit, "fvalue")
    for test in (lambda: fit.t_test("x1"), lambda: fit.f_test("x1"), lambda: fit.anova(typ=2)):
        with pytest.raises(ValueError, match="need least squares"):
            test()
    assert_allclose(fit.rsquared_adj, 1 - (1 - fit.rsquared) * 12 / fit.df_resid)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fit: fit.std_errors("hc3", lags=2), "for method='hac' only"),
        (lambda fit: fit.std_errors("hac", lags=13), "Use 12 or fewer"),
        (lambda fit: fit.summary(method="hc1"), "'hc3', 'hac'"),
        (lambda fit: fit.anova(typ=3), "Use 1 to add"),
        (lambda fit: fit.t_test("x9 = 0"), "Cannot read the hypothesis"),
        (lambda fit: fit.t_test(np.ones(3)), "matrix with 5 columns"),
    ],
)
def test_mistakes_are_explained(call, message):
    with pytest.raises(ValueError, match=message):
        call(ols("y ~ .", HALD))
