"""`side_by_side`, and the tables and tests of `compare`."""

import re

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import ttest_rel

from contreg import compare, datasets, load, ols, pcr, pls, ridge, side_by_side

HALD, PROSTATE = datasets.load("hald"), datasets.load("prostate")
MEASURES = PROSTATE.iloc[:, :8]
SCALED = PROSTATE.assign(**(MEASURES - MEASURES.mean()) / MEASURES.std())
TRAIN, TEST = SCALED[SCALED.train], SCALED[~SCALED.train]
FORMULA = "lpsa ~ . - train"


def test_the_prostate_data_gives_the_known_test_errors():
    fits = {
        "LS": ols(FORMULA, TRAIN),
        "ridge": ridge(FORMULA, TRAIN, df=5),
        "PCR": pcr(FORMULA, TRAIN, 7),
        "PLS": pls(FORMULA, TRAIN, 2),
    }
    frame = side_by_side(fits, TEST).frame
    assert frame.loc["Test MSEP"].round(3).tolist() == [0.521, 0.490, 0.449, 0.527]
    for name, fit in fits.items():
        squares = (fit.predict(TEST) - TEST.lpsa) ** 2
        assert_allclose(frame[name][:9], fit.params)
        assert_allclose(frame.loc["SE of test MSEP", name], squares.std() / np.sqrt(30))
        assert_allclose(frame.loc["CV RMSEP", name], fit.cv.chosen["rmsep"])


def test_columns_line_up_by_term(tmp_path):
    origin, two = ols("y ~ x4 - 1", HALD), ols("y ~ x1 + x2", HALD)
    two.save(tmp_path / "model")
    fits = {"origin": origin, "two": two, "loaded": load(tmp_path / "model")}
    table = side_by_side(fits, HALD, std_errors="hc3", decimals=2)
    frame, lines = table.frame, [line.split() for line in str(table).splitlines()]
    assert frame.index[:4].tolist() == ["Intercept", "Intercept (std err)", "x4", "x4 (std err)"]
    assert_allclose(frame.loc["x1 (std err)"], [np.nan, two.std_errors("hc3")["x1"], np.nan])
    assert lines[1:3] == [
        ["Intercept", "52.58", "52.58"],
        [f"({two.std_errors('hc3').iloc[0]:.2f})"],
    ]
    assert ["Rows", "13", "13"] in lines
    assert frame.loc["Test RMSEP", "loaded"] == frame.loc["Test RMSEP", "two"]


def test_different_responses_are_named():
    both = pls("cbind(y, x1) ~ x2 + x3", HALD, 1)
    frame = side_by_side({"both": both, "log": ols("log(y) ~ x2", HALD)}).frame
    assert frame.columns.tolist() == [("y", "both"), ("x1", "both"), ("log(y)", "log")]
    assert_allclose(frame.loc["R²"][:2], both.rsquared)


def test_names_stay_text_and_latex_has_every_row():
    data = datasets.load("gasoline").rename(columns={"nm900": "<b>a_1 & $"})
    table = side_by_side({"<i>5%": pls("octane ~ .", data, 2)})
    assert len(str(table).splitlines()) < 30
    assert not re.search("<[bi]>", table.as_html())
    assert not re.search(r"(?<!\\)[$%_]|[<>]", table.as_latex())
    assert table.as_latex().count("\nnm") == 400


def test_compare_runs_the_methods_that_are_named():
    every, some = compare("y ~ .", HALD), compare("y ~ .", HALD, methods=["pls", ridge])
    pd.testing.assert_frame_equal(some.table, every.table.loc[["PLS", "ridge"]])
    pd.testing.assert_frame_equal(some.curves, every.curves)
    assert_allclose(some.params["PLS"], every["PLS"].params)
    plt.switch_backend("agg")
    assert [tick.get_text() for tick in some.plot().get_xticklabels()] == ["PLS", "ridge"]
    plt.close("all")
    with pytest.raises(ValueError, match="Did you mean 'ridge'"):
        compare("y ~ .", HALD, methods=["rigde"])


def test_the_paired_tests_are_t_tests_against_the_best():
    formulas = {"all": FORMULA, "age": "lpsa ~ age + lbph"}
    methods = compare(formulas, TRAIN, methods=["OLS", "ridge"])
    held_out = {key: fit.cv.predictions - TRAIN.lpsa for key, fit in methods.fits.items()}
    tested = {key: fit.predict(TEST) - TEST.lpsa for key, fit in methods.fits.items()}
    for table, errors in [(methods.paired, held_out), (methods.evaluate(TEST), tested)]:
        squares = pd.DataFrame(errors) ** 2
        best = squares.mean().idxmin()
        others = squares.drop(columns=best)
        pvalues = ttest_rel(others, squares[[best]]).pvalue
        assert_allclose(table["pvalue"].drop(best), pvalues)
        assert table["worse"].drop(best).tolist() == (pvalues < 0.05).tolist()
        assert not table.loc[best, "worse"]
    assert str(methods).count("worse") == methods.paired["worse"].sum() == 2
    assert_allclose(methods.evaluate(TEST)["rmsep"], np.sqrt(squares.mean()))


def test_the_same_fit_by_another_name_is_not_worse():
    methods = compare("y ~ x1", HALD, methods=["OLS", "PLS", "PCR"])
    assert methods.paired["pvalue"].dropna().tolist() == [1, 1]


def test_several_responses_are_evaluated_one_by_one():
    methods = compare("cbind(lpsa, lcp) ~ age + svi + lcavol", TRAIN, methods=["OLS", "PLS"])
    expected = methods["PLS"].evaluate(TEST)["lcp"]
    assert_allclose(methods.evaluate(TEST).loc["lcp", expected.index].loc["PLS"], expected)
    assert_allclose(methods.params["PLS"], methods["PLS"].params)
