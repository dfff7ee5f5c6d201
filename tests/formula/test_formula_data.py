"""Data as users bring it."""

import io
import tracemalloc
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from contreg import datasets
from contreg.formula import model_frame


def build(formula, data, **options):
    return model_frame(formula, data, env={}, **options)


@pytest.fixture
def data():
    columns = {"y": [1.0, 3, 2, 5, 4, 6], "x": [1.0, 2, 4, 9, 3, 5], "g": list("abcabc")}
    return pd.DataFrame(columns, index=list("pqrstu")).assign(b=[True, False] * 3)


EXPECTED = np.array([[0, 1, 0] * 2, [0, 0, 1] * 2, [1, 0] * 3, [1, 2, 4, 9, 3, 5]]).T


@pytest.mark.parametrize(
    "types",
    [
        {"x": "Int64", "b": "boolean", "g": "string"},
        {"x": "float32", "y": "uint8", "g": "category"},
        {"x": object, "y": object, "b": object, "g": object},
        {"x": "Sparse[float]"},
        {"x": "double[pyarrow]", "b": "bool[pyarrow]", "g": "string[pyarrow]"},
    ],
)
def test_column_types(data, types):
    if "pyarrow" in str(types):
        pytest.importorskip("pyarrow")
    other = data.astype(types)
    assert_array_equal(build("y ~ .", other).X, EXPECTED)
    assert_array_equal(build("y ~ .", data).design.matrix(other)[0], EXPECTED)
    for column in ("x", "g"):
        assert_array_equal(
            build("y ~ .", other.assign(**{column: other[column].shift(1)})).rows, range(1, 6)
        )


def test_containers(data):
    lists = data.to_dict("list")
    for other in (
        lists,
        dict(data),
        data.set_axis([0] * 6),
        lists | {"x": [*map(Decimal, data.x)]},
    ):
        assert_array_equal(build("y ~ .", other).X, EXPECTED)
    with pytest.raises(TypeError, match="not ndarray"):
        build("y ~ .", EXPECTED)
    with pytest.raises(ValueError, match=r"'x' has shape \(2,\)"):
        build("y ~ .", lists | {"x": [1, 2]})


def test_polars(data):
    pl = pytest.importorskip("polars")
    lists = {name: [*values, None] for name, values in data.to_dict("list").items()}
    frame = build("y ~ .", pl.DataFrame(lists))
    assert_array_equal(frame.X, EXPECTED)
    assert_array_equal(frame.design.matrix(pl.DataFrame(lists))[0], [*EXPECTED, [np.nan] * 4])
    ordered = pl.DataFrame(lists, schema_overrides={"g": pl.Enum(["c", "b", "a"])})
    assert list(build("y ~ g", ordered).design.predictors) == ["g[T.b]", "g[T.a]"]


@pytest.mark.parametrize("gap", [np.nan, None, pd.NA])
@pytest.mark.parametrize("right", ["x", "scale(x)", "I(x > 3)", "C(x)", "."])
def test_a_missing_value_costs_its_row_alone(data, gap, right):
    gappy = data.assign(x=[1, gap, 4, 9, 3, 5])
    frame = build(f"y ~ {right}", gappy, weights=np.arange(1, 7), groups=list("aabbcc"))
    kept = build(f"y ~ {right}", data.drop("q"), weights=[1, 3, 4, 5, 6])
    assert_array_equal(frame.X, kept.X)
    assert (frame.n_missing, frame.n_excluded, "".join(frame.index)) == (1, 0, "prstu")
    assert (frame.weights.tolist(), frame.groups.tolist()) == ([1, 3, 4, 5, 6], [0, 1, 1, 2, 2])
    X, index = frame.design.matrix(gappy)
    assert np.isnan(X[1]).all() and index.equals(data.index)
    assert_allclose(np.delete(X, 1, axis=0), kept.X)
    assert np.isnan(frame.design.matrix(gappy.iloc[1])[0]).all()
    with pytest.raises(ValueError, match="'x' is missing in row q"):
        build(f"y ~ {right}", gappy, na_action="raise")


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([1, 2, np.inf, 4, 5, 6], "'v' is infinite in row r"),
        (["1,5", "2", "1,5", "2", "3", "3"], "'v' holds numbers as text.*decimal="),
        (["1", "2", "n.d.", "2", "3", "3"], "'v' holds numbers mixed with text: 'n.d.'"),
        ([1, 2, "n.d.", 2, 3, 3], "'n.d.'.*na_values"),
        (pd.date_range("2020", periods=6), "'v' holds dates.*`- v`"),
        (["2020-01-02", "2020-01-03"] * 3, "'v' holds dates"),
        (list("uvwxyz"), "'v' is a label.*`- v`"),
        (pd.Categorical(list("uvwxyz")), "'v' is a label"),
        ([np.nan] * 6, "No rows are left.*Nothing is in 'v'"),
    ],
)
def test_columns_that_cannot_be_under_the_dot(data, values, message):
    with pytest.raises(ValueError, match=message):
        build("y ~ .", data.assign(v=values))
    assert_array_equal(build("y ~ . - v", data.assign(v=values)).X, EXPECTED)


def test_unusable_data(data):
    for formula, other, message in [
        ("y ~ .", data.set_axis(["y", 9, "9", "b"], axis=1), "duplicate column names: '9'"),
        ("cbind(g, y) ~ x", data, "response 'g' names classes, so it must stand alone"),
        ("y ~ x", data[:0], "No rows are left: the data is empty"),
        ("y ~ snv(.)", data, "'g' must hold numbers"),
        ("y ~ log(g)", data, r"log\(g\).*'g' must hold numbers"),
    ]:
        with pytest.raises(ValueError, match=message):
            build(formula, other)


def test_levels_keep_their_order_and_unused_ones_go(data):
    data["g"] = pd.Categorical(data.g, ["z", "c", "b", "a"])
    assert list(build("y ~ g", data).design.predictors) == ["g[T.b]", "g[T.a]"]
    assert list(build("y ~ g", data, subset="g != 'c'").design.predictors) == ["g[T.a]"]
    frame = build("y ~ C(g, levels=['b', 'a', 'c'])", data[:4])
    assert frame.X.T.tolist() == [[1, 0, 0, 1], [0, 0, 1, 0]]


def test_a_constant_stays_zero_under_scale(data):
    assert_allclose(build("y ~ scale(v)", data.assign(v=14.62)).X, 0, atol=1e-14)


def test_new_data(data):
    design = build("y ~ .", data.rename(columns={"x": 900})).design
    new = data.rename(columns={"x": "900"}).drop(columns="y")
    assert_array_equal(design.matrix(new.assign(extra="?").iloc[:, ::-1])[0], EXPECTED)
    for row in (new.iloc[[2]], new.iloc[2], new.iloc[2].to_dict(), {900.0: 4, "g": "c", "b": 1}):
        assert_array_equal(design.matrix(row)[0], EXPECTED[[2]])
    assert list(design.matrix(new.iloc[2])[1]) == ["r"]
    assert design.matrix(new[:0])[0].shape == (0, 4)
    for bad, message in [
        (new.drop(columns="g"), "no column 'g'"),
        (new.assign(g="d"), "g: the level 'd' is not among"),
        (new.assign(**{"900": "1,5"}), "'900' holds numbers as text"),
        (new.assign(**{"900": np.inf}), "'900' is infinite in row p"),
    ]:
        with pytest.raises(ValueError, match=message):
            design.matrix(bad)


def test_new_data_never_falls_back_on_the_callers_variable(data):
    design = model_frame("y ~ log(x)", data, env={"x": data.x}).design
    with pytest.raises(ValueError, match="no column 'x'"):
        design.matrix(data[["g"]])


def test_roles_by_name_are_left_out_of_the_dot(data):
    frame = build("y ~ .", data.assign(w=[2, 1, 0, 1, 3, -1]), weights="w", groups="g", subset="b")
    assert (list(frame.design.predictors), frame.rows.tolist()) == (["x"], [0, 4])
    assert (frame.weights.tolist(), frame.n_excluded, frame.n_missing) == ([2, 3], 4, 0)


def test_excluded_rows_are_absent_for_every_purpose(data):
    messy = data.assign(x=[1, 2, "n.d.", 9, 3, np.inf])
    expected = build("y ~ scale(x) + g", data[data.g != "c"]).X
    mask = data.g != "c"
    for how in ({"subset": "g != 'c'"}, {"subset": mask[::-1]}, {"weights": mask * 1.0}):
        assert_array_equal(build("y ~ scale(x) + g", messy, **how).X, expected)
    assert build(
        "y ~ g", data.assign(x=[1, None, 4, 9, 3, 5]), subset="x != 4 & y < 6"
    ).rows.tolist() == [0, 3, 4]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": [1, 1, -1, 1, 1, 1]}, "row r is negative"),
        ({"weights": [1, 1, None, 1, 1, 1]}, "row r is missing"),
        ({"weights": [1, 2]}, "2 rows, but the data has 6"),
        ({"weights": pd.Series(np.ones(6))}, "lacks row p"),
        ({"weights": "g"}, "must hold numbers"),
        ({"weights": "X"}, "Did you mean 'x'"),
        ({"weights": np.zeros(6)}, "No rows are left"),
        ({"groups": ["a", None, *"bbcc"]}, "groups is missing in row q"),
        ({"subset": "x"}, "true or false"),
        ({"subset": "x > 99"}, "No rows are left"),
        ({"na_action": "omit"}, "na_action='omit'"),
    ],
)
def test_bad_options(data, options, message):
    with pytest.raises(ValueError, match=message):
        build("y ~ x", data, **options)


def test_align(data):
    frame = build("y ~ x + g", data.assign(fold=range(6)), subset="x > 2")
    fold = np.arange(6)
    for given in ("fold", fold, fold[2:], pd.Series(fold, data.index)[::-1]):
        assert frame.align(given, "cv").tolist() == [2, 3, 4, 5]
    assert ("".join(frame.align("g", "cv")), frame.align("y", "cv")[0]) == ("cabc", 2)
    for given, message in [("x", "no copy is kept"), ("fodl", "mean 'fold'"), ([1], "cv has 1")]:
        with pytest.raises(ValueError, match=message):
            frame.align(given, "cv")


def test_no_memory_is_shared_with_the_caller():
    values = np.random.default_rng(0).uniform(1, 2, (8, 4))
    before, data = values.copy(), pd.DataFrame(values, columns=list("yxzw"), copy=False)

    def spoil(v):
        v.iloc[:] = 2 * v
        return v

    frame = model_frame("y ~ x + spoil(z) + center(z)", data, weights="w", env={"spoil": spoil})
    X = frame.X.copy()
    frame.X[:] = 0
    assert_array_equal(values, before)
    values[:] = -1
    assert_array_equal(frame.relearn(np.arange(8))[0], X)
    assert_array_equal([frame.Y[:, 0], frame.weights, frame.align("z", "")], before.T[[0, 3, 2]])


@pytest.mark.parametrize("shape", [(30_000, 60), (900, 2000)])
@pytest.mark.parametrize("storage", ["C", "F", "columns"])
@pytest.mark.parametrize("gap", [False, True])
def test_large_frames_are_copied_once(shape, storage, gap):
    values = np.random.default_rng(0).random(shape).copy("F" if storage == "F" else "C")
    values[5, 7] = np.nan if gap else 0
    data = pd.DataFrame(dict(enumerate(values.T)) if storage == "columns" else values, copy=False)
    tracemalloc.start()
    frame = build("`20` ~ .", data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.7 * values.nbytes
    assert np.array_equal(frame.X, np.delete(np.delete(values, 20, 1), [5] if gap else [], 0))
    assert frame.X.flags["C" if storage == "C" else "F"]


HALD = datasets.load("hald")
PLAIN = HALD.to_csv(index=False, lineterminator="\n")


@pytest.mark.parametrize(
    "text",
    [PLAIN.replace("\n", "\n\n"), PLAIN.replace("\n", "\n,,,,\n"), PLAIN.replace("\n", ",,\n")],
)
def test_empty_rows_and_columns_in_a_file_change_nothing(text):
    frame = build("y ~ .", pd.read_csv(io.StringIO(text)))
    assert_array_equal(np.hstack([frame.X, frame.Y]), HALD)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HALD.to_csv(index=False, sep=";"), 'sep=";"'),
        (HALD.to_csv(index=False, sep=";", decimal=","), 'sep=";".*decimal=","'),
        (HALD.to_csv(index=False, sep="\t"), r'sep="\\t"'),
        (HALD.to_csv(index=False, decimal=","), 'decimal=","'),
        ("Cement\n" + PLAIN, "title.*skiprows"),
        ("Cement,,,,\n,,,,\n" + PLAIN, "title.*skiprows"),
        (HALD.to_csv(), "'Unnamed: 0'.*index_col=0"),
        (PLAIN + "Total,1,1,1,1\n", "'Total'.*drop the row"),
        (PLAIN.replace("\n", ",\n").replace("y,", "y"), "index_col=False"),
    ],
)
def test_a_misread_file_gets_its_cause_named(text, message):
    with pytest.raises(ValueError, match=message):
        build("y ~ .", pd.read_csv(io.StringIO(text)))
