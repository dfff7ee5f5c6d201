"""The summary: its numbers against independent ones, its size, its words and its escaping."""

import re
import subprocess
import sys
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

from contreg import cpr, cr, datasets, lsrr, pcr, pls, ridge

HALD, GASOLINE = datasets.load("hald"), datasets.load("gasoline")


def words(fit, **options):
    return " ".join(str(fit.summary(**options)).split())


def simulated(seed, n, p, q):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p))
    Y = X @ rng.normal(size=(p, q)) + rng.normal(size=(n, q))
    responses = [f"response_number_{j}" for j in range(q)]
    predictors = [f"a_rather_long_name_for_the_predictor_{j}" for j in range(p)]
    formula = f"cbind({', '.join(responses)}) ~ ." if q > 1 else f"{responses[0]} ~ ."
    return formula, pd.DataFrame(np.hstack([X, Y]), columns=predictors + responses)


def test_gasoline_has_the_figures_of_r_pls():
    text = words(pls("octane ~ .", GASOLINE, ncomp=3))
    assert "gamma 1 (partial least squares) Factors 3 (given)" in text
    assert "60 rows, 401 predictors; centred, not scaled Validation leave-one-out" in text
    assert "0 - - 1.517 1.543 1 70.97 31.90 1.252 1.328" in text
    assert "3 86.15 97.71 0.230 0.258 *" in text


def test_a_search_is_explained_and_shows_the_next_factor():
    fit = pls("octane ~ .", GASOLINE, select="one-se")
    errors = fit.cv.rmsep.loc[1]
    assert f"within one SE of the minimum, {errors.min():.4f} at {errors.idxmin()}" in words(fit)
    assert_allclose(fit.summary().coefficients["coef"], fit.params, rtol=1e-8)
    last, further = fit.summary().factors.iloc[-1], fit.at(ncomp=fit.ncomp + 1)
    assert_allclose(last["Variance explained (%)"], further.explained.iloc[-1])
    assert_allclose(last["RMSE"], [np.sqrt(np.mean(further.resid**2)), errors[further.ncomp]])
    assert "lowest cross-validated error" in words(pls("y ~ .", HALD, select="min"))
    assert "by GCV" in words(ridge("y ~ .", HALD, select="gcv"))


@pytest.mark.parametrize("weights", [None, np.arange(1.0, 14)])
def test_least_squares_has_the_table_of_statsmodels(weights):
    formula = "y ~ x1 + x2 + x3 + x4"
    fit = cr(formula, HALD, gamma=0, ncomp=1, weights=weights)
    wls = smf.wls(formula, HALD, weights=1 if weights is None else weights).fit()
    expected = np.column_stack([wls.params, wls.bse, wls.tvalues, wls.pvalues, wls.conf_int()])
    assert_allclose(fit.summary().coefficients, expected, rtol=1e-8)
    assert_allclose(fit.summary().responses["Explained (%)", "R²"], 100 * wls.rsquared)
    assert f"{np.sqrt(wls.scale):.4g} on 8 degrees of freedom" in words(fit)
    assert "bias" not in words(fit)


@pytest.mark.parametrize("method", [cr, pls, pcr, cpr, lsrr, ridge])
def test_a_shrunken_fit_has_no_p_values(method):
    fit = method("y ~ .", HALD, scale=True)
    assert list(fit.summary().coefficients) == ["coef", "std err", "lower 95%", "upper 95%"]
    assert words(fit).count("Shrinking biases the coefficients") == 1


@pytest.mark.parametrize("method", [pls, ridge])
def test_each_response_has_its_errors(method):
    formula, data = simulated(0, 30, 4, 3)
    fit = method(formula, data)
    summary = fit.summary()
    observed = data.iloc[:, -3:]
    table = summary.responses
    assert_allclose(table["Explained (%)", "R²"], 100 * (1 - fit.resid.var() / observed.var()))
    assert_allclose(table["RMSE", "CV"], np.sqrt(((observed - fit.cv.predictions) ** 2).mean()))
    second = summary.coefficients.loc[observed.columns[1]]
    assert_allclose(second["coef"], fit.params.iloc[:, 1])
    assert_allclose(second[["lower 95%", "upper 95%"]], fit.conf_int()[observed.columns[1]])


@pytest.mark.parametrize("seed", range(12))
def test_any_size_fits_on_a_screen(seed):
    p, q = [1, 6, 20, 300][seed % 4], [1, 3, 40][seed % 3]
    formula, data = simulated(seed, 60, p, q)
    summary = pls(formula, data, ncomp=min(p, 30) - (p == 20), cv=3).summary()
    lines = str(summary).splitlines()
    assert len(lines) <= 45
    assert max(map(len, lines)) <= 88
    assert len(summary.coefficients) == (p + 1) * q
    assert repr(summary) == str(summary)


def test_max_terms_decides_whether_all_are_listed():
    fit = pls(*simulated(1, 60, 30, 1), ncomp=2)
    assert "std err" not in words(fit)
    assert fit.std_params.abs().idxmax()[-10:] in words(fit)
    assert "std err" in words(fit, max_terms=31)


def test_dropped_rows_and_weights_are_reported():
    data = HALD.assign(x1=HALD.x1.mask(HALD.index == 3))
    text = words(pls("y ~ .", data, 2, subset=HALD.index > 1, weights=np.arange(1.0, 14)))
    assert "10 rows, 4 predictors" in text
    assert "1 row with missing values; 2 rows by subset or zero weight" in text
    assert "Weights 3 to 13, sum 84" in text


def test_noise_is_called_noise():
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 21))).add_prefix("v")
    fit = pls("v0 ~ .", noise)
    assert fit.ncomp == 0
    assert "the mean predicts as well as any model" in words(fit)
    assert "the mean predicts as well as this model" in words(fit.at(ncomp=10))


def test_zero_factors_are_shown_beside_their_best_rival():
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 21))).add_prefix("v")
    fit = cr("v0 ~ .", noise)
    assert fit.ncomp == 0
    assert_allclose(fit.summary().factors["RMSE", "CV"], fit.cv.rmsep.min()[:2])


def test_names_stay_text():
    names = ["<b>bold", "a&b_c", "$x$ 5%", r"[\n]{#^"]
    summary = pls("`<i>$` ~ .", HALD.set_axis([*names, "<i>$"], axis=1), 2).summary()
    parser, tags, texts = HTMLParser(), set(), []
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.add(tag), texts.append
    parser.feed(summary._repr_html_())
    assert not tags & {"b", "i"}
    assert all(name in "".join(texts) for name in names)
    latex = summary.as_latex()
    assert r"\textless{}b\textgreater{}bold" in latex
    assert r"a\&b\_c" in latex
    assert r"{[}\textbackslash{}n{]}\{\#\textasciicircum{}" in latex
    assert not re.search(r"(?<!\\)[$%#_]|[<>^~]", latex)


def test_a_summary_does_not_import_matplotlib():
    code = (
        "import sys, contreg; str(contreg.pls('y ~ .', contreg.datasets.load('hald')).summary());"
        "print('matplotlib' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
