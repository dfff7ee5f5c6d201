"""What formulas mean, and what is refused."""

import numpy as np
import pandas as pd
import patsy
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import contreg
from contreg import limits
from contreg.formula import capture, model_frame


@pytest.fixture
def data():
    return pd.DataFrame({"y": [1.0, 3, 2, 5], "x": [1.0, 2, 4, 9], "z": [3.0, 1, 4, 1]})


def build(formula, data, **env):
    return model_frame(formula, data, env=env)


def test_two_thousand_names():
    wide = pd.DataFrame(np.random.default_rng(0).normal(size=(3, 2001))).add_prefix("v")
    frame = build("v0 ~ " + " + ".join(wide.columns[:0:-1]), wide)
    assert_array_equal(frame.X, wide.to_numpy()[:, :0:-1])


@pytest.mark.parametrize("right", ["(.)^2", ".:.", ". * .", ".^50"])
def test_a_huge_design_is_refused_with_its_size(right):
    wide = pd.DataFrame(np.zeros((100, 20_001))).rename(columns={0: "y"})
    with pytest.raises(MemoryError, match=r"[\d,]{11,} (columns would need .* GB|terms)"):
        build(f"y ~ {right}", wide)


def test_memory_limit(monkeypatch):
    monkeypatch.setattr(limits, "physical_memory", lambda: 2e9)
    limits.check_memory(2e9, "this", "")
    with pytest.raises(MemoryError, match=r"The fit would need 3.0 GB.* 2.0 GB. Ask for less."):
        limits.check_memory(3e9, "the fit", "Ask for less.")


ODD = [900, "902", 900.5, "a.b", "class", "µg", "Young's", "C", "np", "a b", "1/0", "<b>&_$", "x~y"]


@pytest.mark.parametrize("name", ODD)
def test_odd_names(data, name):
    data = data.rename(columns={"x": name})
    for right in (".", f"`{name}` + z", f"z + `{name}` - z + z"):
        frame = build(f"y ~ {right}", data)
        assert list(frame.design.predictors) == [str(name), "z"]
        assert_array_equal(frame.X, data[[name, "z"]])
    frame = build(f"y ~ np.log(`{name}`) + C(z)", data)
    assert frame.design.predictors[-1] == f"np.log({name})"
    assert_allclose(frame.X[:, -1], np.log(data[name]))


@pytest.mark.parametrize("name", ["a.b", "class", "µg", "C", "np", "log"])
def test_names_that_need_no_backticks(data, name):
    frame = build(f"y ~ {name} + log({name}) + np.sqrt({name})", data.rename(columns={"x": name}))
    assert_allclose(frame.X.T, [data.x, np.log(data.x), np.sqrt(data.x)])


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        ('cols("nm2", "nm4")', [2, 3, 4]),
        ("cols(nm4, nm2)", [4, 3, 2]),
        ('cols("nm*") - nm2', [1, 3, 4]),
        ('cols("*")', [1, 2, 3, 4]),
        ("cols(chosen) + Q('nm2')", [3, 1, 2]),
    ],
)
def test_cols(term, expected):
    frame = build(
        f"y ~ {term}", {"y": 0, **{f"nm{j}": j for j in range(1, 5)}}, chosen=["nm3", "nm1"]
    )
    assert frame.X.tolist() == [expected]


def test_several_responses(data):
    frame = build("cbind(z, log(y)) ~ .", data)
    assert (list(frame.design.responses), list(frame.design.predictors)) == (["z", "log(y)"], ["x"])
    assert_allclose(frame.Y.T, [data.z, np.log(data.y)])
    assert_array_equal(build("cols('y', 'x') ~ .", data).Y, data[["y", "x"]])
    assert_array_equal(build("I(y - x) ~ x", data).Y[:, 0], data.y - data.x)
    assert_array_equal(build("1/y ~ x", data).Y[:, 0], 1 / data.y)
    observed = build("cbind(y, z) ~ x", data).design.response({"y": [1, None], "z": [2, 3]})
    assert_array_equal(observed, [[1, 2], [np.nan, 3]])


def test_powers_are_not_xor_and_do_not_overflow(data):
    frame = build("y ~ I(k^2) + I(k * k) + k:x", data.assign(k=np.int8(100), x=np.int8(100)))
    assert_array_equal(frame.X, np.full((4, 3), 10_000))


def test_formula_functions_win_over_the_callers_but_not_over_env(data):
    formula, log, cr = "y ~ cr(x, df=3) + log(z)", np.log10, contreg.cr
    expected = build(formula, data).X
    assert_array_equal(model_frame(formula, data, env=capture(None, 0)).X, expected)
    assert_array_equal(build(formula, data, cr=cr, log=3).X, expected)
    assert_array_equal(build(formula, data, log=log).X[:, -1], np.log10(data.z))
    assert_array_equal(build("y ~ I(x * scale)", data, scale=2, x=0).X[:, 0], 2 * data.x)


@pytest.mark.parametrize(
    ("right", "intercept"),
    [("x", True), ("x - 1", False), ("0 + x", False), ("-1 + x", False), ("x + -1", False)],
)
def test_intercept(data, right, intercept):
    frame = build(f"y ~ {right}", data)
    assert (frame.design.intercept, frame.X[:, 0].tolist()) == (intercept, data.x.tolist())


@pytest.mark.parametrize("formula", ["y ~ x + y", "log(y) ~ x + y", "y ~ . - z"])
def test_the_response_is_not_its_own_predictor(data, formula):
    assert list(build(formula, data).design.predictors) == ["x"]


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y + z ~ x", r"cbind.*I\(y \+ z\)"),
        ("y/z ~ x", r"cbind.*I\(y/z\)"),
        ("y ~ . - w", "no column 'w'. Its columns are"),
        ("y ~ z + X", "Did you mean 'x'"),
        ("y ~ z + log(`x `)", "Did you mean 'x'"),
        ("y ~ x.1", "no column 'x.1'"),
        ("y ~ lgo(x)", "no function 'lgo'"),
        ("y ~ x:y", "predict it from itself"),
        ("y ~ log(y)", "predict it from itself"),
        ("y ~ 1", "no predictors"),
        ("y ~ 900", "write `900`"),
        ("y ~ 'x'", "not a column"),
        ("~ x", "needs a response"),
        ("y ~ (x + z", "do not match"),
        ("y ~ log(x", "do not match"),
        ("y ~ x +", "lacks a term"),
        ("y ~ x z", "Join terms with"),
        ("y ~ x^0.5", "inside I"),
        ("y ~ cols('nm*')", "matches none"),
        ("y ~ log(x - 2)", r"log\(x - 2\) is infinite or undefined in row 0 \(2 of 4"),
        ("y ~ scale(log(z - 1))", r"row 1 \(2 of 4"),
        ("log(y - 2) ~ x", "row 0"),
        ("y ~ x.rank()", "cannot use .rank"),
        ("y ~ np.cumsum(x)", "depends on the other rows"),
        ("y ~ pd.qcut(x, 2)", "depends on the other rows"),
        ("y ~ own(x)", "depends on the other rows"),
        ("y ~ poly(x, 4)", "4 distinct values"),
        ("y ~ lag(x)", "no function 'lag' for the formula to call. Define it"),
        ("y ~ factor(z, c(1, 3))", "levels= lacks 4"),
        ("y ~ relevel(factor(z), 4)", "ref=4 is neither a level in quotes nor a place"),
        ("y ~ cut(x, c(1, 1))", "two or more different breaks"),
        ("y ~ log(x:z)", "For a product, use"),
        ("y ~ max(x, z)", "use pmax"),
        ("y ~ short", "each of the data's 4 rows"),
    ],
)
def test_refusals(data, formula, message):
    with pytest.raises(ValueError, match=message):
        build(formula, data, own=lambda v: v - v.mean(), short=[1, 2])


def test_a_summary_is_remembered(data):
    design = build("y ~ I(x - x.mean()) + I(x / top(x))", data, top=max).design
    assert design.matrix({"x": [18, 27]})[0].tolist() == [[14, 2], [23, 3]]


def test_methods_conditions_and_dates(data):
    data = data.assign(g=list("aAbB"), day=pd.date_range("2020-01-30", periods=4))
    right = "g.str.lower() + I(g in ['a', 'B']) + I(!(x > 1 | z > 3)) + x.clip(2, 5) + day.dt.month"
    expected = [[0, 0, 1, 1], [1, 0, 0, 1], [1, 0, 0, 0], [2, 2, 4, 5], [1, 1, 2, 2]]
    assert build(f"y ~ {right}", data).X.T.tolist() == expected
    assert build("y ~ pd.cut(x, [0, 3, 10])", data).X[:, 0].tolist() == [0, 0, 1, 1]


def test_vectors_and_matrices_from_the_caller_or_a_dict(data):
    v, M = pd.Series([40.0, np.nan, 20, 10], [3, 2, 1, 0]), np.arange(8.0).reshape(4, 2)
    frame = build("y ~ v + M", data, v=v, M=M)
    assert frame.X.tolist() == [[10, 0, 1], [20, 2, 3], [40, 6, 7]]
    assert frame.design.matrix({"v": [1], "M": [[2, 3]]})[0].tolist() == [[1, 2, 3]]
    assert_array_equal(build("y ~ M", {"y": data.y, "M": M}).X, M)
    assert_array_equal(build("v ~ . - y", data, v=np.arange(4)).X, data[["x", "z"]])
    assert_array_equal(build("y ~ d.x + M[:, 1]", data, d=data, M=M).X.T, [data.x, M[:, 1]])


def test_capture():
    def fit(env=None):
        return capture(env, 1)

    local = 3
    assert fit()["local"] == local and fit()["np"] is np
    assert fit({"a": 1})["a"] == fit(patsy.EvalEnvironment([{"a": 1}]))["a"] == 1
    with pytest.raises(TypeError, match="env must map"):
        fit(3)
