"""Arguments, `at`, `evaluate`, `trace` and `compare`."""

import inspect
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import KFold

from cases import DATA, FORMULAS, gap
from contreg import compare, cpr, cr, folds, lsrr, pcr, pls, ridge
from contreg.core import spectrum
from contreg.formula import design
from contreg.options import Common

HALD, GASOLINE = DATA["hald"], DATA["gasoline"]


@pytest.mark.parametrize(
    ("function", "keywords", "message"),
    [
        (cr, {"gamma": -1}, "gamma=-1 is out of range. Use a value from 0"),
        (cr, {"gamma": [1, np.nan]}, "gamma=nan is out of range"),
        (cr, {"gamma": "pls"}, "gamma='pls' is not a number"),
        (cr, {"gamma": []}, "is not a number or a sequence"),
        (cr, {"gamma": 1, "delta": 2}, "gamma and delta were given together"),
        (cr, {"eta": 0.1, "criterion": max}, "eta and criterion were given together"),
        (cr, {"eta": 1.5}, "eta=1.5 is out of range"),
        (cr, {"delta": -5, "scale": True}, "delta=-5 lies inside the spectrum.*-26.82845"),
        (cr, {"ncomp": 1.5}, "ncomp=1.5 is no number of factors"),
        (cr, {"ncomp": True}, "ncomp=True is not a number"),
        (cr, {"ncomp": 80}, r"ncomp=80 is too large.*rank 4.*Use ncomp=4 or fewer"),
        (cr, {"ncomp": [7, 8]}, "ncomp=7 is too large"),
        (cr, {"criterion": lambda r2, var: np.nan}, "criterion returned NaN"),
        (cr, {"deflate": "yes"}, "deflate='yes' must be True or False"),
        (pls, {"ncomp": 2, "cv": 14}, "cv=14 is too many folds for 13 rows"),
        (pls, {"cv": 1}, "cv=1 is not understood"),
        (pls, {"cv": "ten"}, "cv='ten' is not understood"),
        (pls, {"cv": np.zeros(13)}, "at least 2 folds"),
        (pls, {"cv": [0, 1]}, "cv .*13"),
        (pls, {"groups": np.zeros(13)}, "at least 2 groups"),
        (pls, {"scale": "yes"}, "scale='yes' is not True, False, 'auto' or 'once'"),
        (pls, {"select": "best"}, "select='best' is not one of"),
        (pls, {"select": "gcv"}, "for ridge only"),
        (pls, {"seed": None}, "seed=None"),
        (ridge, {"delta": -1e6}, "0 upwards for ridge"),
        (ridge, {"eta": 0.7}, "0 to 0.5 for ridge"),
        (lsrr, {"delta": 1, "eta": 0.1}, "delta and eta were given together"),
    ],
)
def test_bad_arguments(function, keywords, message):
    with pytest.raises(ValueError, match=message):
        function("y ~ .", HALD, **keywords)


def test_more_reduced_rank_factors_than_responses():
    args = "cbind(x1, y) ~ .", HALD
    with pytest.raises(ValueError, match="reduced rank regression with 2 responses has at most 2"):
        cr(*args, 0, 3)
    assert cr(*args, 0).cv.rmsep.columns.tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    "keywords", [{"k": 1}, {"kind": "block"}, {"kind": "consecutive", "repeats": 2}]
)
def test_bad_folds(keywords):
    with pytest.raises(ValueError, match=list(keywords)[-1]):
        folds(**keywords)


@pytest.mark.parametrize("function", [cr, pls, pcr, lsrr, ridge, cpr, compare])
def test_common_keywords_are_visible_and_checked(function):
    assert set(Common.__annotations__) <= set(inspect.signature(function).parameters)
    assert all(f"\n{name} : " in function.__doc__ for name in Common.__annotations__)
    with pytest.raises(TypeError, match="'wieghts'. Did you mean 'weights'"):
        function("y ~ .", HALD, wieghts="x1")


def test_the_formula_sees_the_callers_scope():
    power = 2  # noqa: F841
    assert gap(pls("y ~ I(x1^power)", HALD, 1).params, pls("y ~ I(x1^2)", HALD, 1).params) == 0


def test_at_keeps_what_is_not_given_and_does_not_factorise_again(monkeypatch):
    args, common = ("y ~ .", HALD), {"scale": True}
    fit = cr(*args, 0.5, 2, deflate=True, **common)
    expected = [
        ({"ncomp": 3}, cr(*args, 0.5, 3, deflate=True, **common)),
        ({"gamma": 2}, cr(*args, 2, 2, deflate=True, **common)),
        ({"delta": 3}, cr(*args, delta=3, ncomp=2, **common)),
    ]
    monkeypatch.delattr(spectrum, "from_root")
    for change, other in expected:
        assert gap(fit.at(**change).params, other.params) < 1e-12


def test_at_searches_a_sequence_and_keeps_the_method():
    assert cr("y ~ .", HALD, 1, 1).at(ncomp=range(5)).ncomp == pls("y ~ .", HALD).ncomp
    fit = ridge("y ~ .", HALD)
    assert gap(fit.at(delta=5).params, ridge("y ~ .", HALD, 5).params) < 1e-12
    with pytest.raises(ValueError, match="Ridge regression is not set by gamma"):
        fit.at(gamma=1)


@pytest.mark.parametrize(("gamma", "eta"), [(0, 0), (1, 0.5), (np.inf, 1)])
def test_the_landmarks_on_each_axis(gamma, eta):
    assert cr("y ~ .", HALD, gamma, 1).eta == pytest.approx(eta)
    assert cr("y ~ .", HALD, eta=eta, ncomp=1).gamma == gamma


@pytest.mark.parametrize("deflate", [False, True])
@pytest.mark.parametrize("gamma", [0.5, 3])
def test_each_factor_has_its_own_delta(gamma, deflate):
    fit = cr("octane ~ .", GASOLINE, gamma, 5, deflate=deflate)
    np.testing.assert_allclose(fit.deltas, gamma / (1 - gamma) * (fit.scores**2).sum(), rtol=1e-8)


def test_evaluate():
    fit, test = pls("octane ~ .", GASOLINE[:50], 3), GASOLINE[50:]
    errors = fit.predict(test) - test.octane
    rmsep = np.sqrt(np.mean(errors**2))
    slope = np.polyfit(test.octane, fit.predict(test), 1)[0]
    r2, rpd = 1 - rmsep**2 / test.octane.var(ddof=0), test.octane.std() / rmsep
    with_a_gap = pd.concat([test, test[:1].assign(octane=np.nan)])
    figures = fit.evaluate(with_a_gap)[:6]
    np.testing.assert_allclose(figures, [rmsep, errors.mean(), slope, r2, rpd, 10])


@pytest.mark.parametrize("method", [cr, cpr, ridge, lsrr])
@pytest.mark.parametrize("data", ["hald", "oliveoil"])
def test_a_trace_is_made_of_fits(method, data):
    fit = method(FORMULAS[data], DATA[data], scale=True, select="min")
    trace = fit.trace()
    for value, row in trace.params.iloc[::40].iterrows():
        ncomp = min(fit.ncomp, 6)
        assert gap(row, fit.at(**{trace.parameter: value}, ncomp=ncomp).params[1:].T) < 1e-8


def test_the_jumps_are_all_the_large_steps_of_a_dense_scan():
    fit = cr("y ~ .", HALD, 0.5, 3, scale=True)
    gammas = np.linspace(0.3, 0.9, 121)
    steps = np.abs(np.diff([np.log(fit.at(gamma=gamma).deltas[3]) for gamma in gammas]))
    assert (
        np.searchsorted(gammas, fit.jumps().gamma).tolist()
        == (np.flatnonzero(steps > 1) + 1).tolist()
    )
    assert len(fit.jumps()) == 1


def test_compare_gives_each_method_at_its_best_on_the_same_folds():
    common = {"scale": True, "cv": 4, "select": "min"}
    methods = compare("y ~ .", HALD, scale=True, cv=4)
    alone = {"ridge": ridge, "LSRR": lsrr, "CR": cr, "CPR": cpr, "PLS": pls, "PCR": pcr}
    assert methods.table.index.tolist() == ["OLS", *alone]
    for name, method in alone.items():
        fit, row = method("y ~ .", HALD, **common), methods.table.loc[name]
        assert row.rmsep == pytest.approx(fit.cv.rmsep.min(axis=None))
        assert row.se == pytest.approx(fit.cv.se / (2 * row.rmsep))
        assert gap(methods.fits[name].params, fit.params) < 1e-10


def test_compare_judges_formulas_on_the_same_rows_and_folds():
    data = HALD.assign(x4=HALD.x4.mask(HALD.index == 3))
    methods = compare({"all": "y ~ .", "two": "y ~ x1 + x2"}, data, cv=KFold(3, shuffle=True))
    first, second = methods["all", "PLS"], methods["two", "CR"]
    assert first.nobs == 12 and first.cv.folds.equals(second.cv.folds)
    assert methods.table.index.names == ["formula", "method"]
    with pytest.raises(ValueError, match="different responses"):
        compare({"y": "y ~ .", "log": "log(y) ~ ."}, HALD)


def test_heavy_libraries_wait_until_they_are_used():
    code = (
        "import sys, contreg; contreg.cr('y ~ .', contreg.datasets.load('hald')).params;"
        "print(*{'matplotlib', 'statsmodels', 'sklearn', 'tqdm', 'scipy.stats'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""


@pytest.mark.parametrize("right", [".", "x0 * x1 + log(x2 + 9)"])
@pytest.mark.parametrize("change", ["none", "gap", "float32", "mean"])
def test_many_rows_are_predicted_in_pieces_or_in_place(monkeypatch, right, change):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(3000, 5)), columns=["y", "x0", "x1", "x2", "x3"])
    data = {
        "none": data,
        "gap": data.assign(x1=data.x1.where(data.index != 77)),
        "float32": data.astype("float32"),
        "mean": data.assign(x3=data.x3 + 1e12),
    }[change]
    fit = pls(f"y ~ {right}", data, 2)
    whole = fit.predict(data, interval="confidence")["fit"]
    monkeypatch.setattr(design, "_PIECE", 1000)
    np.testing.assert_allclose(fit.predict(data), whole, rtol=0, atol=1e-13)
    with pytest.raises(ValueError, match="'x0' is infinite in row 2500"):
        fit.predict(data.assign(x0=data.x0.where(data.index != 2500, np.inf)))
