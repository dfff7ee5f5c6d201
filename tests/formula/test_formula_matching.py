"""Arguments meet by label, by axis and by level, and an undefined value is not a gap."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from contreg import datasets, pls
from contreg.formula import dump_design, load_design, model_frame
from contreg.formula.scope import CallerScope

GASOLINE = datasets.load("gasoline")
AS_TEXT = GASOLINE[sorted(GASOLINE)]
DATA = pd.DataFrame(
    {
        "y": [1.0, 3, 2, 5, 4, 6],
        "x": [1.0, 2, 4, 9, 3, 5],
        "z": [3.0, -1, 4, 1, 5, 9],
        "k": [4, 6, 8] * 2,
        "c": pd.Categorical(["4", "6", "8"] * 2),
        "g": list("abc") * 2,
        "dose": np.float32([0.1, 0.2, 0.3] * 2),
    }
)


class Step:
    def __init__(self, function):
        self.transform = function

    def fit(self, X, y=None):
        return self


class Cumulate:
    def fit(self, X, y=None):
        return self

    def transform(self, X):
        return np.cumsum(np.asarray(X), axis=1)


class KeepRelated:
    def fit(self, X, y):
        self.kept = X.corrwith(pd.Series(y)).abs().to_numpy() > 0.9

    def transform(self, X):
        return X.loc[:, self.kept]


def build(formula, data=DATA, env=None, **options):
    return model_frame(formula, data, env=env or {}, **options)


def by_name(formula, data, env=None):
    """The matrix, which must be the same for new rows, after saving, and in a fold."""
    frame = build(formula, data, env)
    loaded = load_design(json.loads(json.dumps(dump_design(frame.design))), env)
    assert_allclose(loaded.matrix(data)[0], frame.X, atol=1e-12)
    if frame.learns:
        assert_allclose(frame.relearn(np.arange(len(data)))[0], frame.X, atol=1e-12)
    return pd.DataFrame(frame.X, columns=frame.design.predictors)


@pytest.mark.parametrize(
    "term",
    [
        "I(. - savgol(., 21))",
        "I(cols('nm*') - cols(900, 1700))",
        "pmax(scale(.), savgol(scale(.), 21))",
        "step(.)",
        "step(msc(.))",
        "own(snv(.))",
    ],
)
def test_the_order_of_the_headings_does_not_matter(term):
    env = {"step": Cumulate(), "own": Cumulate().transform}
    expected, found = (by_name(f"octane ~ {term}", data, env) for data in (GASOLINE, AS_TEXT))
    assert_allclose(found[expected.columns], expected, atol=1e-10)


def test_two_spectra_meet_by_their_places():
    data = AS_TEXT.join(AS_TEXT.filter(like="nm").add_prefix("dark_"))
    assert not build("octane ~ I(cols('nm900', 'nm1700') - cols('dark*'))", data).X.any()


def test_a_borrowed_frame_meets_by_label():
    assert not build("y ~ I(cols('x', 'z') - o)", env={"o": DATA[["z", "x"]]}).X.any()


@pytest.mark.parametrize("term", ["I(. - first)", "less(., first)", "same(I(. - first))"])
def test_an_array_goes_by_the_order_of_the_data(term):
    first = AS_TEXT.drop(columns="octane").to_numpy()[0]
    env = {"first": first, "less": lambda X, a: X - a, "same": lambda X: X}
    assert not build(f"octane ~ {term}", AS_TEXT, env).X[0].any()


def test_two_ranges_are_added_only_on_request():
    a, b = "savgol(cols(900, 1000), 7)", "savgol(cols(1400, 1500), 7)"
    with pytest.raises(ValueError, match=r"cbind\(a, b\).*I\(a \+ b\)"):
        build(f"octane ~ snv({a} + {b})", GASOLINE)
    for term, width in [
        (f"snv(cbind({a}, {b}))", 102),
        (f"snv(I({a} + {b}))", 51),
        (f"snv(({a} + {b}) / 2)", 51),
        (f"snv({a} + cols(900, 1000))", 51),
        (f"abs(rowMeans({a}) + rowMeans({b}))", 1),
    ]:
        assert by_name(f"octane ~ {term}", GASOLINE).shape[1] == width


@pytest.mark.parametrize(
    "term",
    ["fill(log(z))", "log(z).fillna(0)", "cut(log(z), c(-1, 1, 3))", "ifelse(log(z) > 1, 1, 0)"],
)
def test_an_undefined_value_is_no_gap(term):
    env = {"fill": Step(lambda X: X.fillna(0))}
    with pytest.raises(ValueError, match=r"undefined in row 1 \(1 of 6"):
        build(f"y ~ {term}", env=env)
    frame = build(f"y ~ {term}", DATA.assign(z=DATA.z.where(DATA.z > 0)), env)
    with pytest.raises(ValueError, match="undefined in row 1"):
        frame.design.matrix(DATA)


@pytest.mark.parametrize(
    "term",
    [
        "ifelse(z > 0, log(z), 0)",
        "ifelse(z > 0, pmax(log(z), 0), 0)",
        "log(z).where(z > 0, 0)",
        "log(z.where(z > 0)).fillna(0)",
        "ifelse(z > 0 & log(z) > 0, log(z), 0)",
    ],
)
def test_a_branch_that_is_not_taken_may_be_undefined(term):
    assert_allclose(by_name(f"y ~ {term}", DATA).iloc[:, 0], np.log(DATA.z.clip(lower=1)))


@pytest.mark.parametrize(
    "condition",
    [
        'factor(k) == "6"',
        '"6" == factor(k)',
        'factor(k) %in% c("6", "7")',
        "c == 6",
        "c %in% c(6)",
        'g %in% c("b", NA)',
        "dose %in% c(0.2, 0.4)",
        "dose %in% 0.2",
        "dose.isin([0.2])",
        "dose.between(0.2, 0.2)",
        "dose.map({0.1: 0, 0.2: 1, 0.3: 0}) > 0",
        "factor(dose) == 0.2",
        "factor(dose) %in% c(0.2)",
    ],
)
def test_a_value_finds_its_rows(condition):
    assert_array_equal(by_name(f"y ~ I({condition})", DATA).iloc[:, 0], DATA.k == 6)


@pytest.mark.parametrize("condition", ['k != "6"', 'k %in% c("4", "6")', "g == 6", "k == g"])
def test_a_number_is_not_compared_with_text(condition):
    with pytest.raises(ValueError, match="a number never equals text"):
        build("y ~ x", subset=condition)


def test_a_step_that_a_built_in_hides_is_pointed_out():
    scope = {"scale": Cumulate()}
    (note,) = build("y ~ scale(x) + scale(z)", env=CallerScope(scope)).notes
    assert "env={'scale': scale}" in note
    assert not build("y ~ scale(x)", env=scope).notes


def test_a_range_belongs_to_one_axis():
    names = [f"nir{i}" for i in range(1000, 1080, 4)] + [f"raman{i}" for i in range(990, 1030)]
    data = pd.DataFrame(np.eye(61), columns=["y", *names])
    with pytest.raises(ValueError, match=r"ambiguous.*cols\('nir1000', 'nir1008'\)"):
        build("y ~ cols(1000, 1010)", data)
    assert list(build("y ~ cols(1040, 1044)", data).design.predictors) == ["nir1040", "nir1044"]


def test_quantile_gives_the_quartiles():
    found = by_name("y ~ cut(x, quantile(x), include.lowest=T)", DATA)
    assert_array_equal(found, pd.get_dummies(pd.qcut(DATA.x, 4), drop_first=True))


def test_a_fold_whose_selector_keeps_nothing_predicts_the_mean():
    env = {"keep": KeepRelated()}
    data = pd.DataFrame({"y": [1.0, 3, 2, 5, 4, 90], "x": [3.0, 1, 4, 1, 5, 80]})
    matrix, design = build("y ~ keep(.)", data, env).relearn(np.arange(5))
    assert_array_equal(matrix, np.zeros((6, 1)))
    assert_array_equal(design.matrix(data)[0], matrix)
    fit = pls("y ~ keep(.)", data, ncomp=1, cv="loo", env=env)
    others = [np.polyfit(data.x.drop(i), data.y.drop(i), 1) @ [data.x[i], 1] for i in range(5)]
    expected = np.sqrt(np.mean((data.y - [*others, 3]) ** 2))
    assert_allclose(fit.cv.rmsep.to_numpy().ravel()[-1], expected)
    with pytest.raises(ValueError, match=r"keep\(\.\) keeps no column"):
        build("y ~ keep(.)", data[:5], env)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ x", {"subset": "g == a"}, "level of column 'g'.*g == 'a'"),
        ("y ~ x + b", {}, "level of column 'g'"),
        ("y ~ `3`", {}, "Its columns are"),
        ("y ~ as.numeric(k)", {}, "no function 'as.numeric'"),
        ("y ~ I(x - x[0])", {}, r"I\(x - x\[0\]\).*no indexing"),
        ("y ~ I(cols('x', 'z') @ s)", {}, r"'z'\) @ s\).*no matrix product"),
        ("y ~ x", {"data": DATA.assign(y=np.nan)}, "Nothing is in the response 'y'"),
    ],
)
def test_a_message_names_the_cause(formula, options, message):
    with pytest.raises(ValueError, match=message):
        build(formula, **options)
