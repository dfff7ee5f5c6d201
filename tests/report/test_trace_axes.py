"""Traces along degrees of freedom and numbers of factors, against fits made one at a time."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

from contreg import cpr, cr, datasets, pcr, pls, ridge

HALD = datasets.load("hald")


def test_ridge_spends_the_trace_of_its_hat_matrix():
    trace = ridge("y ~ .", HALD, scale=False).trace("df")
    X = (HALD - HALD.mean()).drop(columns="y").to_numpy()
    lam = np.linalg.eigvalsh(X.T @ X)
    assert_allclose(trace.params.index, [sum(lam / (lam + d)) for d in trace.settings], atol=1e-9)
    row = len(trace.params) // 2
    slopes = np.linalg.solve(X.T @ X + trace.settings.iloc[row] * np.eye(4), X.T @ HALD.y)
    assert_allclose(trace.params.iloc[row], slopes)


@pytest.mark.parametrize("formula", ["y ~ .", "cbind(y, x4) ~ .", "y ~ . - 1"])
@pytest.mark.parametrize("method", [cr, cpr])
def test_other_methods_spend_their_df_model(method, formula):
    fit = method(formula, HALD, 0.5, 2)
    trace = fit.trace("df")
    for row in (len(trace.params) // 2, -1):
        other = fit.at(trace.settings.iloc[row])
        assert_allclose(trace.params.index[row], np.mean(other.df_model), rtol=1e-6)
        slopes = other.params.drop("Intercept", errors="ignore").to_numpy()
        assert_allclose(trace.params.iloc[row], slopes.ravel("F"), rtol=1e-6)


def test_no_line_along_df_crosses_a_jump():
    data = {"a": [10.0, 0, 0], "b": [0, 1.0, 0], "y": [1.0, 3, 0.5]}
    ax = cr("y ~ a + b - 1", data, 0.3, 1).plot("trace", Figure().subplots(), along="df")
    x = next(line for line in ax.lines if line.get_gid() == "a").get_xdata()
    assert np.isnan(x).sum() == 1
    assert np.nanmax(np.abs(x)) < 100  # a difference across the jump would be in the thousands


@pytest.mark.parametrize("formula", ["y ~ .", "cbind(y, x4) ~ ."])
@pytest.mark.parametrize("method", [pls, pcr, lambda *given, ncomp: cr(*given, 0.3, ncomp)])
def test_factors_are_added_one_at_a_time(method, formula):
    fit = method(formula, HALD, ncomp=2)
    params = fit.trace("ncomp").params
    assert params.index.tolist() == list(range(fit.rank + 1))
    for ncomp, slopes in params.iterrows():
        expected = fit.at(ncomp=ncomp).params.iloc[1:].to_numpy().ravel("F")
        assert_allclose(slopes, expected, atol=1e-9)


@pytest.mark.parametrize(
    ("method", "along"), [(pls, None), (pls, "df"), (pls, "ncomp"), (ridge, None), (ridge, "df")]
)
def test_scaled_responses_are_traced_in_their_own_units(method, along):
    options = {"ncomp": 2} if method is pls else {}
    fit = method("cbind(y, x4) ~ .", HALD, scale_y=True, **options)
    trace = fit.trace(along)
    row = 2 if along == "ncomp" else len(trace.params) // 2
    other = fit.at(**{trace.settings.name: trace.settings.iloc[row]})
    assert_allclose(trace.params.iloc[row], other.params.iloc[1:].to_numpy().ravel("F"))
    if along == "df":
        assert_allclose(trace.params.index[row], other.df_model.mean())


def test_a_trace_that_cannot_be_made_says_why():
    with pytest.raises(ValueError, match="ridge regression has none. Use along='df'"):
        ridge("y ~ .", HALD).trace("ncomp")
    with pytest.raises(ValueError, match="along='lambda' is not an axis"):
        ridge("y ~ .", HALD).trace("lambda")
    wide = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 200))).add_prefix("x")
    with pytest.raises(ValueError, match="fits at rank 199"):
        pls("x0 ~ .", wide, 5).trace("df")
