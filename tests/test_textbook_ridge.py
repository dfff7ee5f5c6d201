"""Ridge by its degrees of freedom, by formulas for its constant, and by one standard error."""

import numpy as np
import pytest

from cases import DATA, framed, gap, spread
from contreg import cr, lsrr, pls, ridge

HALD = DATA["hald"]


@pytest.mark.parametrize(("n", "p"), [(30, 8), (12, 40)])
@pytest.mark.parametrize("df", [0.01, 2.5, 7.99])
def test_df_is_the_trace_of_the_hat_matrix(n, p, df):
    X, Y = spread(np.random.default_rng(0), n, p, condition=1e3)
    fit, centred = ridge(*framed(X, Y), df=df), X - X.mean(axis=0)
    hat = centred @ np.linalg.solve(centred.T @ centred + fit.delta * np.eye(p), centred.T)
    assert [np.trace(hat), fit.df_model] == pytest.approx([df, df], rel=1e-8)


def test_the_ends_of_df_and_a_search_along_it():
    fit = ridge("y ~ .", HALD, df=[0, 2, 3, 4])
    assert fit.cv.rmsep.index.name == "df"
    assert fit.df_model == pytest.approx(fit.cv.rmsep[1].idxmin())
    assert gap(fit.at(df=4).params, cr("y ~ .", HALD, gamma=0).params) < 1e-9
    assert not fit.at(df=0).params.iloc[1:].any()
    with pytest.raises(ValueError, match="df=5 is too large: least squares has 4"):
        fit.at(df=5)


@pytest.mark.parametrize(("rule", "of_mass"), [("hkb", 0.08499604), ("lw", 0.05830686)])
def test_the_formulas_agree_with_mass(rule, of_mass):
    fit = ridge("y ~ .", HALD, select=rule, scale=True)
    assert fit.delta * 13 / 12 == pytest.approx(of_mass, rel=1e-7)  # MASS scales with divisor n
    assert gap(fit.params, ridge("y ~ .", HALD, fit.delta, scale=True).params) < 1e-12
    assert fit.at(delta=[0.1, 100]).delta == 0.1
    assert fit.nested_cv().choices["delta"].nunique() == 10


@pytest.mark.parametrize("method", [ridge, lsrr])
def test_one_standard_error_along_delta(method):
    best, fit = (method("octane ~ .", DATA["gasoline"], select=s) for s in ("min", "one-se-delta"))
    errors = best.cv.msep[1]
    assert fit.delta == errors.index[errors <= errors.min() + best.cv.se].max() > best.delta


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ridge("octane ~ .", DATA["gasoline"], select="hkb"), "residuals to spare"),
        (lambda: ridge("y ~ x1 + x2", HALD, select="lw"), "rank of at least 3"),
        (lambda: ridge("y ~ .", HALD, [1, 2], select="hkb"), "by itself"),
        (lambda: pls("y ~ .", HALD, select="hkb"), "ridge only"),
        (lambda: pls("y ~ .", HALD, select="one-se-delta"), "a search of delta only"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_a_formula_for_delta_survives_anova_and_update():
    fit = ridge("y ~ x1 + x2 + x3", HALD, select="hkb")
    expected = ridge("y ~ x2 + x3", HALD, 0).cv.chosen.rmsep
    assert fit.anova().loc["x1", "rmsep"] == pytest.approx(expected)
    assert fit.update(df=2).df_model == pytest.approx(2)
    assert ridge(fit.formula, HALD, df=2).update(select="hkb").delta == fit.delta


def test_the_summary_does_not_call_the_largest_delta_the_best():
    text = " ".join(str(ridge("y ~ .", HALD, select="one-se-delta").summary()).split())
    assert "within one SE of the minimum" in text and "best of" not in text
