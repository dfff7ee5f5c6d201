"""Design matrices against patsy's, R's, and pretreatments written out by hand."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import patsy
import pytest
from numpy.testing import assert_allclose
from scipy.interpolate import BSpline

from contreg.formula import dump_design, load_design, model_frame

HERE = Path(__file__).parent
FROM_R = pd.read_csv(HERE / "model_matrix.csv")
NUMERIC = ["a", "b", "c", "np.log(c)", "center(a)", "standardize(b)", "I(a * b)", "bs(a, df=4)"]
NUMERIC += ["cr(b, df=3)", "cc(c, df=3)", "cr(a, df=3, constraints='center')"]
NUMERIC += ["te(cr(a, df=3), cc(b, df=3))", "bs(c, knots=[1.5], degree=2)"]
FACTORS = ["g", "h", "flag", "C(k)", "C(g, Sum)", "C(k, Poly)", "C(h, Treatment('q'))", "I(a > 0)"]


def mixed(rng, n=40):
    a, b = rng.normal(size=(2, n))
    levels = {"g": list("uvw"), "h": list("pq"), "k": [4, 6, 8], "flag": [True, False]}
    factors = {name: rng.choice(values, n) for name, values in levels.items()}
    return pd.DataFrame({"y": a + b, "a": a, "b": b, "c": rng.uniform(1, 2, n), **factors})


def random_terms(rng, depth):
    if depth == 0:
        return str(rng.choice([NUMERIC[:3], NUMERIC, FACTORS, FACTORS][rng.integers(4)]))
    left, right = random_terms(rng, depth - 1), random_terms(rng, rng.integers(depth))
    forms = ["{} + {}", "{} + {}", "({}):({})", "({}) * {}", "({}) / ({})", "({} + {})**2"]
    return rng.choice([*forms, "{} + c - ({})"]).format(left, right)


@pytest.mark.parametrize("seed", range(120))
def test_random_formulas_match_patsy_and_replay(seed):
    rng = np.random.default_rng(seed)
    data = mixed(rng)
    right = f"{random_terms(rng, 2)} + b" + rng.choice(["", "", " - 1", " + 0"])
    expected = patsy.dmatrix(right, data, return_type="dataframe")
    frame = model_frame(f"y ~ {right}", data, env={})
    assert frame.design.intercept == ("Intercept" in expected)
    expected = expected.drop(columns="Intercept", errors="ignore")
    assert list(frame.design.predictors) == list(expected.columns)
    assert_allclose(frame.X, expected, atol=1e-10)
    loaded = load_design(json.loads(json.dumps(dump_design(frame.design), allow_nan=False)))
    assert_allclose(loaded.matrix(data.iloc[[7, 3], ::-1])[0], expected.iloc[[7, 3]], atol=1e-10)


@pytest.mark.parametrize("formula", FROM_R.formula.unique())
def test_r_model_matrix_up_to_column_order(formula):
    expected = FROM_R[FROM_R.formula == formula].iloc[:, 2:].to_numpy()
    found = model_frame(formula, pd.read_csv(HERE / "model_matrix_data.csv"), env={}).X.T
    key = np.random.default_rng(0).normal(size=12)
    assert_allclose(
        found[np.argsort(found @ key)], expected[np.argsort(expected @ key)], atol=1e-11
    )


@pytest.mark.parametrize(
    "formula", ["y ~ interaction(g, h)", "y ~ cut(a, 3)", "y ~ cut(a, c(0, 2.54, 4, Inf))"]
)
def test_levels_are_named_as_in_r(formula):
    expected = FROM_R[FROM_R.formula == formula].column
    design = model_frame(formula, pd.read_csv(HERE / "model_matrix_data.csv"), env={}).design
    assert [name.replace("[T.", "")[:-1] for name in design.predictors] == list(expected)


@pytest.fixture
def spectra():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(12, 15)).cumsum(axis=1) + np.arange(15)
    return pd.DataFrame(values, columns=[f"nm{900 + 2 * j}" for j in range(15)]).assign(y=range(12))


def by_hand_snv(X):
    return np.array([(row - row.mean()) / row.std(ddof=1) for row in X])


def by_hand_msc(X, reference):
    lines = [np.polyfit(reference, row, 1) for row in X]
    return np.array([(row - a) / b for row, (b, a) in zip(X, lines, strict=True)])


def by_hand_slope(X):
    """The derivative of a parabola through five points, which stay inside the row."""
    out = np.empty_like(X)
    for j in range(X.shape[1]):
        near = np.clip(j - 2, 0, X.shape[1] - 5) + np.arange(5)
        out[:, j] = np.polyfit(near - j, X[:, near].T, 2)[1]
    return out


@pytest.mark.parametrize(
    ("term", "by_hand", "learns"),
    [
        ("snv(.)", by_hand_snv, False),
        ("savgol(., 5, 2, deriv=1)", by_hand_slope, False),
        ("snv(savgol(cols('nm*'), 5, 2, 1))", lambda X: by_hand_snv(by_hand_slope(X)), False),
        ("snv(exp(-. / 9))", lambda X: by_hand_snv(np.exp(-X / 9)), False),
        ("msc(.)", lambda X: by_hand_msc(X, X.mean(axis=0)), True),
        ("msc(., reference=ref)", lambda X: by_hand_msc(X, np.arange(15.0)), False),
        ("savgol(msc(.), 5, 2, 1)", lambda X: by_hand_slope(by_hand_msc(X, X.mean(axis=0))), True),
    ],
)
def test_pretreatments_nest_and_keep_names(spectra, term, by_hand, learns):
    frame = model_frame(f"y ~ {term}", spectra, env={"ref": np.arange(15.0)})
    expected = by_hand(spectra.to_numpy()[:, :15])
    assert_allclose(frame.X, expected, atol=1e-10)
    assert_allclose(frame.design.matrix(spectra.iloc[4])[0], expected[[4]], atol=1e-10)
    assert list(frame.design.predictors) == list(spectra.columns[:15])
    assert frame.learns == learns


@pytest.mark.parametrize("right", ["snv(. - id)", "snv(.) - id", "snv(cols('nm900', 'nm928'))"])
def test_columns_are_left_out_of_a_pretreatment(spectra, right):
    frame = model_frame(f"y ~ {right}", spectra.assign(id=range(12)), env={})
    assert_allclose(frame.X, by_hand_snv(spectra.to_numpy()[:, :15]))


def test_two_versions_of_a_spectrum_get_different_names(spectra):
    names = model_frame("y ~ . + snv(.)", spectra, env={}).design.predictors
    assert (names[0], names[15], names.is_unique) == ("nm900", "snv(.)[nm900]", True)


@pytest.mark.parametrize(
    ("term", "message"),
    [
        ("savgol(., 4, 2)", "window=4 must be odd"),
        ("savgol(., 17, 2)", "number of columns, 15"),
        ("savgol(., 5, 1, deriv=2)", "only zeros"),
        ("snv(nm900)", "several columns"),
        ("snv(0 * . + 14.62)", "row 0.*flat spectrum"),
        ("msc(., reference=[1, 2])", "2 values for 15"),
    ],
)
def test_bad_pretreatments(spectra, term, message):
    with pytest.raises(ValueError, match=message):
        model_frame(f"y ~ {term}", spectra, env={})


LEARNING = ["scale(a) + b", "center(a):g", "poly(a, 3)", "bs(a, df=6)", "msc(cols('a', 'c'))"]
LEARNING += ["cr(a, df=4, constraints='center')", "I(a - a.mean())", "I(a / sd(a) - median(b))"]
LEARNING += ["ns(a, df=3)", "cut(a, 3)", "cut(a, quantile(a, 0:2 / 2))", "I(. / mean(.)) - g - h"]
LEARNING += ["scale(log(c)) * b + g", "pmax(a, a.quantile(0.3))", "I(a - np.ptp(a) * np.std(b))"]


@pytest.mark.parametrize("right", LEARNING)
def test_refit_learns_from_the_training_rows_as_repeated_by_their_weights(right):
    rng = np.random.default_rng(1)
    data, weights = mixed(rng), rng.integers(1, 4, 40)
    train = rng.choice(np.argsort(data.a.to_numpy())[1:-1], 30)  # Both extremes are held out.
    frame = model_frame(f"y ~ {right}", data, weights=weights, env={})
    repeated = model_frame(f"y ~ {right}", data.iloc[np.repeat(train, weights[train])], env={})
    assert frame.learns
    assert_allclose(frame.relearn(np.arange(40))[0], frame.X)
    whole = frame.X.copy()
    frame.X[:] = np.nan
    assert_allclose(frame.relearn(train)[0], repeated.design.matrix(data)[0], atol=1e-10)
    assert not np.allclose(frame.relearn(train)[0], whole)


def test_a_spline_continues_its_end_polynomials():
    design = model_frame("y ~ bs(x, df=4)", {"y": range(5), "x": range(5)}, env={}).design
    expected = BSpline([0] * 4 + [2] + [4] * 4, np.eye(5), 3)([-1, 6])[:, 1:]
    assert_allclose(design.matrix({"x": [-1, 6]})[0], expected)


@pytest.mark.parametrize("term", ["bs(x, df=6)", "bs(x, knots=[2.5])", "cr(x, knots=[2.5])"])
def test_a_spline_survives_ties_and_a_fold_that_stops_short_of_a_knot(term):
    frame = model_frame(f"y ~ {term}", {"y": range(9), "x": [0] * 5 + [1, 2, 2, 3]}, env={})
    assert np.isfinite(frame.relearn(np.arange(8))[0]).all()
