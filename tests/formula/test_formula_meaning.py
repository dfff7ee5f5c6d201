"""Expressions mean what they say: sets of columns, the types of columns, and missing values."""

import datetime
import json

import numpy as np
import pandas as pd
import patsy
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from contreg.formula import dump_design, load_design, model_frame, values_of

NAN = np.nan


def build(formula, data, env=None, **options):
    return model_frame(formula, data, env=env or {}, **options)


def replayed(frame, new, env=None):
    """The matrix of new rows, which must be the same after saving and loading."""
    loaded = load_design(json.loads(json.dumps(dump_design(frame.design), allow_nan=False)), env)
    matrix = frame.design.matrix(new)[0]
    assert_array_equal(loaded.matrix(new)[0], matrix)
    return matrix


@pytest.fixture
def data():
    columns = {"y": [1.0, 3, 2, 5, 4, 6], "x": [1.0, 2, 4, 9, 3, 5], "z": [3.0, -1, 4, 1, -5, 9]}
    return pd.DataFrame(columns).assign(k=[4, 6, 8] * 2)


@pytest.mark.parametrize(
    ("term", "columns"),
    [('rowSums(cols(["x", "z"]))', ["x", "z"]), ("rowSums(.)", ["x", "z", "k"])],
)
def test_removing_a_term_changes_no_other(data, term, columns):
    frame = build(f"y ~ . - x + {term}", data)
    assert_array_equal(frame.X.T, [data.z, data.k, data[columns].sum(axis=1)])


def test_sets_of_columns_are_joined_and_numbers_are_added(data):
    x, z, k = data.x, data.z, data.k
    for term, expected in [
        ("abs(cols(['x']) + cols('z', 'k'))", [x, z.abs(), k]),
        ("abs(cols('x', 'k') - z)", [x, k]),
        ("abs(. - (x + z))", [k]),
        ("I(cols('x', 'z') + cols('z', 'k'))", [x + z, z + k]),
        ("abs((cols('x', 'z') - k) / 2)", [(x - k).abs() / 2, (z - k).abs() / 2]),
        ("abs(x + z)", [(x + z).abs()]),
    ]:
        assert_array_equal(build(f"y ~ {term}", data).X.T, expected, term)
    with pytest.raises(ValueError, match="'k' is not in the set.*inside I"):
        build("y ~ abs(cols('x', 'z') - k)", data)


@pytest.mark.parametrize("left", ["d.y", 'd["y"]', "np.log(d.y)", "array", "logged", "d[['y']]"])
def test_a_borrowed_response_is_never_a_predictor(data, left):
    env = {"d": data, "array": data.y.to_numpy(), "logged": np.log(data.y)}
    assert list(build(f"{left} ~ .", data, env).design.predictors) == ["x", "z", "k"]
    if "log" not in left:
        with pytest.raises(ValueError, match="predict it from itself"):
            build(f"{left} ~ x:y", data, env)


@pytest.mark.parametrize("term", ["x", "I(x^2)"])
def test_a_response_that_only_has_a_columns_name_leaves_written_terms_alone(data, term):
    frame = build(f"tomorrow ~ {term} + z", data, {"tomorrow": data.x.shift(-1)})
    assert list(frame.design.predictors) == [term, "z"]


def test_a_borrowed_predictor_is_not_the_response(data):
    with pytest.raises(ValueError, match="predict it from itself"):
        build("y ~ log(d.y)", data, {"d": data})


@pytest.mark.parametrize("right", ["x#b", "log(x#b)", "`x`b", "`x`b`"])
def test_a_stray_sign_asks_for_backticks(data, right):
    with pytest.raises(ValueError, match="Cannot read.*backticks"):
        build(f"y ~ {right}", data.assign(**{"x#b": 1.0}))


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        ("I(. / max(.))", lambda X: X / 9),
        ("I(. - mean(.) + sd(.))", lambda X: X - X.mean() + X.std(ddof=1)),
        ("I(. / np.sum(.))", lambda X: X / X.sum()),
        ("I(. - colMeans(.))", lambda X: X - X.mean(axis=0)),
        ("I(. / np.std(., axis=0))", lambda X: X / X.std(axis=0)),
        ("I(. / np.max(., 1))", lambda X: X / X.max(axis=1, keepdims=True)),
        ("I(. - cols('x', 'k').median())", lambda X: X - np.median(X, axis=0)),
        ("cols('x', 'k').std(axis=1)", lambda X: X.std(axis=1, ddof=1, keepdims=True)),
        ("I(x / x.std(0))", lambda X: X[:, :1] / X[:, 0].std(ddof=1)),
        ("I(x / x.std(ddof=0))", lambda X: X[:, :1] / X[:, 0].std()),
    ],
)
def test_summaries_of_a_matrix(data, term, expected):
    frame, X = build(f"y ~ {term}", data), data[["x", "z", "k"]].to_numpy()
    assert_allclose(frame.X, expected(X))
    assert_allclose(replayed(frame, data[2:3]), expected(X)[2:3])


@pytest.mark.parametrize("right", ["g * (x - 1)", "x + (z - 1)", "scale(x, rescale=False)"])
def test_as_in_patsy(data, right):
    data = data.assign(g=list("aabbcc"))
    frame, expected = build(f"y ~ {right}", data), patsy.dmatrix(right, data)
    assert frame.design.intercept
    assert_allclose(frame.X, expected[:, 1:])


@pytest.mark.parametrize("dtype", ["float32", "Float32"])
@pytest.mark.parametrize("condition", ["dose <= 0.1", "dose == 0.1", "dose * 3 == 0.3"])
def test_float32_compares_as_in_pandas(data, dtype, condition):
    data["dose"] = pd.Series([0.1, 0.2, 0.05] * 2, dtype=dtype)
    expected = eval(condition, {"dose": data.dose}).to_numpy(bool)
    assert expected[0]
    assert_array_equal(build("y ~ x", data, subset=condition).rows, np.flatnonzero(expected))
    frame = build(f"y ~ I({condition})", data)
    assert_array_equal([frame.X[:, 0], replayed(frame, data)[:, 0]], [expected] * 2)


def test_float32_elsewhere(data):
    data["dose"] = np.float32([0.1, 0.2, 0.05] * 2)
    assert_array_equal(build("y ~ log(dose)", data).X[:, 0], np.log(data.dose.astype(float)))
    assert build("y ~ rowSums(cols(['dose']) > 0.1)", data).X[:, 0].tolist() == [0, 1, 0] * 2
    frame = build("y ~ C(dose)", data)
    assert list(frame.design.predictors) == ["C(dose)[T.0.1]", "C(dose)[T.0.2]"]
    assert replayed(frame, {"dose": 0.2}).tolist() == [[0, 1]]


@pytest.mark.parametrize("term", ["I(k.astype(str) == '6')", "I((k + 1).astype(str) == '7')"])
def test_integers_stay_integers_also_in_new_rows(data, term):
    frame = build(f"y ~ {term}", data)
    assert frame.X[:, 0].tolist() == [0, 1, 0] * 2
    assert_array_equal(replayed(frame, {"k": [6.0, NAN, 4.0]})[:, 0], [1, NAN, 0])


def test_a_function_of_ones_own_gets_integers_unless_it_fails_on_them(data):
    env = {"six": lambda v: v.astype(str) == "6", "inverse": lambda v: v**-1}
    assert_allclose(build("y ~ six(k) + inverse(k)", data, env).X.T, [data.k == 6, 1 / data.k])


def test_long_ids_keep_their_digits(data):
    first = 1234567890123456789
    data["id"] = first + np.array([0, 1, 2] * 2)
    frame = build("y ~ C(id) + I(id % 2)", data)
    assert frame.design.predictors[1] == f"C(id)[T.{first + 2}]"
    assert replayed(frame, {"id": first + 1}).tolist() == [[1, 0, 0]]
    assert_array_equal(replayed(frame, {"id": [first + 2, None]}), [[0, 1, 1], [NAN] * 3])
    assert_allclose(build("y ~ I(id * id)", data).X, float(first) ** 2)


def test_an_ordered_factor_compares_in_its_training_order(data):
    data["o"] = pd.Categorical(["low", "mid", "high"] * 2, ["low", "mid", "high"], ordered=True)
    frame = build("y ~ I(o > 'low')", data)
    assert replayed(frame, {"o": ["high", "low", "mid"]})[:, 0].tolist() == [1, 0, 1]
    with pytest.raises(ValueError, match="'top' is not among"):
        frame.design.matrix({"o": ["top"]})


@pytest.mark.parametrize("dtype", [float, "Float64", "Int64", object])
@pytest.mark.parametrize(
    ("term", "expected"),
    [
        ("z.notna()", [1, 0, 1, 1, 0, 1]),
        ("is.na(z)", [0, 1, 0, 0, 1, 0]),
        ("z.fillna(0.5)", [3, 0.5, -4, 1, 0.5, 8]),
        ("ifelse(is.na(z), mean(z, na.rm=TRUE), z)", [3, 2, -4, 1, 2, 8]),
        ("ifelse(x < 3, 0, z)", [0, 0, -4, 1, NAN, 8]),
        ("ifelse(z > 0, 1, 0)", [1, NAN, 0, 1, NAN, 1]),
        ("I(x > 2 | z > 0)", [1, NAN, 1, 1, 1, 1]),
        ("I(x > 2 & z > 0)", [0, 0, 0, 1, NAN, 1]),
        ("I(!(z > 0))", [0, NAN, 1, 0, NAN, 0]),
        ("z.between(0, 5).fillna(True)", [1, 1, 0, 1, 1, 0]),
        ("rowSums(cols('x', 'z'), na.rm=TRUE)", [4, 2, 0, 10, 3, 13]),
        ("rowSums(cols('x', 'z'))", [4, NAN, 0, 10, NAN, 13]),
        ("x.where(x < 9)", [1, 2, 4, NAN, 3, 5]),
        ("cut(x, c(1, 3, 5))", [NAN, 0, 1, NAN, 0, 1]),
        ("zero(z)", [3, 0, -4, 1, 0, 8]),
        ("whole(z)", [3, NAN, -4, 1, NAN, 8]),
    ],
)
def test_a_row_goes_when_the_result_of_a_term_is_missing(data, dtype, term, expected):
    data["z"] = pd.Series([3, None, -4, 1, None, 8], dtype=dtype)
    env = {"zero": lambda v: v.fillna(0), "whole": lambda v: v.astype(int)}
    frame, present = build(f"y ~ {term}", data, env), ~np.isnan(expected)
    assert_array_equal(frame.rows, np.flatnonzero(present))
    assert_array_equal(frame.X[:, 0], np.array(expected)[present])
    assert_array_equal(replayed(frame, data, env)[:, 0], expected)
    assert_array_equal([frame.design.matrix(data[i : i + 1])[0][0, 0] for i in range(6)], expected)
    if present.all():
        build(f"y ~ {term}", data, env, na_action="raise")
    else:
        with pytest.raises(ValueError, match=f"is missing in row {present.argmin()}"):
            build(f"y ~ {term}", data, env, na_action="raise")


def test_a_subset_is_unknown_only_where_the_gap_matters(data):
    data["z"] = [3, NAN, NAN, 1, -5, 9]
    assert build("y ~ k", data, subset="x > 3 | z > 0").rows.tolist() == [0, 2, 3, 5]
    assert build("y ~ k", data, subset="is.na(z)").rows.tolist() == [1, 2]


def test_an_undefined_value_is_no_gap(data):
    for term in ("I(log(z) > 0)", "ifelse(x > 0, log(z), 0)"):
        with pytest.raises(ValueError, match="undefined in row 1"):
            build(f"y ~ {term}", data)


@pytest.mark.parametrize("mark", [NAN, -999, 50.5])
def test_a_function_that_fills_a_few_rows_from_the_others_is_refused(mark):
    x = np.random.default_rng(0).uniform(0, 100, 100)
    x[[7, 20, 31]] = mark

    def fill(v):
        return v.mask(v.isna() | (v == mark), v[v != mark].mean())

    with pytest.raises(ValueError, match="depends on the other rows.*learned step"):
        build("y ~ fill(x)", {"y": range(100), "x": x}, {"fill": fill})


def test_a_function_that_fills_is_found_out_on_new_rows_too(data):
    design = build("y ~ fill(x)", data, {"fill": lambda v: v.fillna(v.mean())}).design
    with pytest.raises(ValueError, match="depends on the other rows"):
        design.matrix({"x": [1, NAN, 3]})


@pytest.mark.parametrize("rows", [3, 6])  # With three, the Series is as long as a column.
def test_a_series_meets_a_matrix_by_label(data, rows):
    data, s = data[:rows], pd.Series({"k": 100.0, "x": 1, "z": 10})
    X = data[["x", "z", "k"]].to_numpy()
    for term, expected in [
        ("I(. * s)", X * [1, 10, 100]),
        ("I(. * (1 / s))", X / [1, 10, 100]),
        ("scale(., s, FALSE)", X - [1, 10, 100]),
        ("I(cols('x', 'z') * s)", X[:, :2] * [1, 10]),
    ]:
        frame = build(f"y ~ {term}", data, {"s": s})
        assert_allclose([frame.X, replayed(frame, data)], [expected] * 2, err_msg=term)
    with pytest.raises(ValueError, match="by its index, which lacks 'x'"):
        build("y ~ I(. * s)", data, {"s": s.drop("x")})


def test_a_series_is_a_lookup_table(data):
    frame = build("y ~ k.map(s)", data, {"s": pd.Series({8: 0.5, 4: 1.5, 6: 2.5})})
    assert frame.X[:, 0].tolist() == [1.5, 2.5, 0.5] * 2


@pytest.mark.parametrize("width", [1, 2])
def test_a_matrix_must_keep_its_width(data, width):
    frame = build("y ~ M", {"y": data.y, "M": np.ones((6, width))})
    with pytest.raises(ValueError, match=f"'M' are matched by position. The model had {width}"):
        replayed(frame, {"M": [[1, 2, 3]]})


def test_one_named_series_is_a_column(data):
    frame = build("y ~ log(x)", data)
    assert_array_equal(replayed(frame, data.x), frame.X)
    assert_array_equal(replayed(frame, data.iloc[2].rename("x")), frame.X[[2]])


def test_weights_may_be_an_expression(data):
    frame = build("y ~ .", data.assign(x=[0, 2, 4, 8, 4, 2]), weights="1 / x", subset="x > 0")
    assert frame.weights.tolist() == [0.5, 0.25, 0.125, 0.25, 0.5]
    assert list(frame.design.predictors) == ["x", "z", "k"]
    for design in (frame.design, load_design(dump_design(frame.design))):
        assert_array_equal(design.weights_of({"x": [10, NAN]}), [0.1, NAN])
        assert design.weights_of({"z": [1]}) is None
    assert build("y ~ x", data, weights="k").design.weights_of({"k": [3]}).tolist() == [3]
    assert build("y ~ x", data, weights=data.k).design.weights_of(data) is None
    assert values_of("k / 2", data).tolist() == [2, 3, 4] * 2


def test_groups_are_numbered_in_sorted_order(data):
    labels = list("cabcab")
    for groups in (labels, pd.Categorical(labels, list("cba"))):
        assert build("y ~ x", data, groups=groups).groups.tolist() == [2, 0, 1] * 2


@pytest.fixture
def pl():
    return pytest.importorskip("polars")


def test_polars_times_keep_their_zone(pl):
    times = pd.date_range("2021-03-01 22:00", periods=3, freq="h", tz="Asia/Tokyo")
    utc = pl.Series([t.to_pydatetime() for t in times.tz_convert(None)])
    t = utc.dt.replace_time_zone("UTC").dt.convert_time_zone("Asia/Tokyo")
    assert build("y ~ t.dt.hour", pl.DataFrame({"y": [1, 2, 3], "t": t})).X.T.tolist() == [
        [22, 23, 0]
    ]


def test_polars_dates_with_a_gap(pl):
    days = [datetime.date(2020, 1, 2), None, datetime.date(1969, 12, 30)]
    frame = build("y ~ t.dt.day", pl.DataFrame({"y": [1, 2, 3], "t": days}))
    assert (frame.X[:, 0].tolist(), frame.rows.tolist()) == ([2, 30], [0, 2])


def test_polars_columns_are_converted_only_if_used(pl):
    frame = pl.DataFrame({"y": [1.0, 2, 3], "x": [2, None, 5], "l": [[1], [2, 3], []]})
    frame = frame.with_columns(day=datetime.date(2020, 1, 2), s=pl.struct("l", "y"))
    if hasattr(pl, "Int128"):
        frame = frame.with_columns(big=pl.col("x").cast(pl.Int128))
        assert build("y ~ big", frame).X.tolist() == [[2], [5]]
    built = build("y ~ x", frame)
    assert_array_equal(replayed(built, frame), [[2], [NAN], [5]])
    assert len(built.align("day", "cv")) == 2
    with pytest.raises(ValueError, match="no column 'q'"):
        build("y ~ q", frame)
    with pytest.raises(ValueError, match="'l' holds a list"):
        build("y ~ l", frame)


def test_polars_factors(pl):
    types = {"o": pl.Enum(["low", "high"]), "c": pl.Categorical}
    columns = {"y": range(4), "o": ["high", "low", "high", "low"], "c": ["2", "1", "1", None]}
    frame = build("y ~ I(o > 'low') + c", pl.DataFrame(columns, schema_overrides=types))
    assert frame.X.tolist() == [[1, 1], [0, 0], [1, 0]]


def test_a_polars_struct_must_keep_its_fields(pl):
    columns = pl.DataFrame({"y": [1.0, 2], "a": [1.0, 2], "b": [5.0, 7]})
    frame = build("y ~ s", columns.select("y", s=pl.struct("a", "b")))
    assert frame.X.tolist() == [[1, 5], [2, 7]]
    with pytest.raises(ValueError, match=r"had 2 \('a', 'b'\).*has 2 \('b', 'a'\)"):
        frame.design.matrix(columns.select(s=pl.struct("b", "a")))
