"""What is a class, what is not, and what becomes of untidy labels."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal, assert_series_equal
from sklearn.feature_selection import SelectKBest

from contreg import Classification, load, pls
from labelled import blobs, predictors

DATA = blobs([20, 15, 10], 12, 2.0)
CODES = DATA.y.map({"a": 0, "b": 1, "c": 2})
BACKWARDS = pd.Categorical(DATA.y, ["c", "unused", "b", "a"])


@pytest.mark.parametrize(
    ("left", "values", "classes"),
    [
        ("y", DATA.y, ["a", "b", "c"]),
        ("y", DATA.y.astype(object), ["a", "b", "c"]),
        ("y", DATA.y.astype("string"), ["a", "b", "c"]),
        ("y", BACKWARDS, ["c", "b", "a"]),
        ("y", pd.Categorical(CODES * 5), [0, 5, 10]),
        ("factor(y)", 10 - CODES, [8, 9, 10]),
        ("factor(y)", CODES / 2, [0.0, 0.5, 1.0]),
        ("factor(y)", CODES > 0, [False, True]),
        ("factor(y)", CODES.astype(str), ["0", "1", "2"]),
        ("C(y, levels=[2, 0, 1])", CODES, [2, 0, 1]),
        ("y", DATA.y.map({"a": "$x$", "b": "_b", "c": "X"}), ["$x$", "X", "_b"]),
    ],
)
def test_labels_keep_their_type_and_order_also_when_saved(left, values, classes, tmp_path):
    data = DATA.assign(y=values)
    fit = pls(f"{left} ~ .", data, ncomp=2)
    fit.save(tmp_path / "model")
    for model in (fit, load(tmp_path / "model")):
        assert list(map(repr, model.classes.tolist())) == list(map(repr, classes))
        assert (model.predict(predictors(data)) == data.y).mean() > 0.95
        assert_series_equal(model.predict(data), fit.fittedvalues)
        assert_frame_equal(model.predict(data, type="probability"), fit.predict(type="probability"))
        assert model.evaluate(data).confusion.sum(axis=1).to_dict() == {
            name: (data.y == name).sum() for name in classes
        }


@pytest.mark.parametrize("values", [CODES, CODES > 0, (CODES > 0).astype("boolean")])
def test_numbers_and_truth_values_stay_a_regression(values):
    fit = pls("y ~ .", DATA.assign(y=values))
    assert not isinstance(fit, Classification)
    assert fit.predict().nunique() == len(DATA)
    with pytest.raises(ValueError, match=r"priors= is for a class.*factor\(y\)"):
        fit.update(priors="equal")
    assert fit.update("factor(.) ~ .").predict().nunique() == values.nunique()


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (CODES.astype(str), r"numbers as text.*factor\(y\)"),
        (CODES.astype(str) + ",5", "decimal="),
        (["n.d.", *DATA.x0[1:]], "mixed with text: 'n.d.'"),
        (["?", "none", "n.d.", "lost", *(CODES[4:] % 2)], "mixed with text"),
        (CODES.astype(str) + " mg", "the unit 'mg'"),
        (pd.to_datetime("2020") + pd.to_timedelta(CODES, "D"), "dates"),
        ([f"sample {i}" for i in range(45)], "45 different values in 45 rows"),
        (["a"] * 45, "only the class 'a'"),
    ],
)
def test_what_is_no_class(values, message):
    with pytest.raises(ValueError, match=message):
        pls("y ~ .", DATA.assign(y=values))


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("cbind(y, x0) ~ .", "must stand alone"),
        ("y ~ . - 1", "need an intercept"),
        ("y ~ x1 + offset(x0)", "no number to add an offset to"),
    ],
)
def test_formulas_that_classes_cannot_have(formula, message):
    with pytest.raises(ValueError, match=message):
        pls(formula, DATA)


@pytest.mark.parametrize(
    ("first", "message"),
    [
        (["A", "A"], "differ only in case, spaces.*'A', 'a'"),
        (["b ", "b "], "differ only in case, spaces.*'b', 'b '"),
        (["", ""], "the label '', which is fitted as a class"),
        (["?", "?"], "marks a missing label"),
        (["rare"], "only one row of 'rare'"),
    ],
)
def test_doubtful_labels_get_a_warning(first, message):
    with pytest.warns(UserWarning, match=message):
        fit = pls("y ~ .", DATA.assign(y=[*first, *DATA.y[len(first) :]]))
    assert len(fit.classes) == 4


def test_missing_labels_and_predictors():
    holed = DATA.assign(y=DATA.y.mask(DATA.index < 3), x0=DATA.x0.mask(DATA.index == 5))
    fit, expected = pls("y ~ .", holed), pls("y ~ .", holed.dropna())
    assert_frame_equal(fit.discriminant, expected.discriminant)
    assert fit.predict(holed).isna().tolist() == (DATA.index == 5).tolist()
    assert fit.predict(holed, type="probability").loc[5].isna().all()
    assert fit.evaluate(holed).nobs == 41
    assert fit.predict(holed[:0], type="probability").shape == (0, 3)
    with pytest.raises(ValueError, match="no row with all predictors and its class"):
        fit.evaluate(holed[:3])


def test_a_test_set_may_lack_a_class_but_not_have_another():
    fit = pls("y ~ .", DATA, subset="y != 'c'")
    assert fit.classes.tolist() == ["a", "b"]
    found = fit.evaluate(DATA[DATA.y == "a"])
    assert found.accuracy == found.balanced_accuracy == 1
    assert np.isnan(found.auc)
    assert set(fit.predict(DATA)) == {"a", "b"}
    with pytest.raises(ValueError, match="'c' is not among the model's, which are 'a', 'b'"):
        fit.evaluate(DATA)


def test_a_learned_step_is_shown_the_classes():
    data, best = blobs([20, 15, 10], 30, 0.8), SelectKBest(k=5)
    fit = pls("y ~ best(.)", data, env={"best": best})
    expected = best.fit(predictors(data), data.y).get_feature_names_out()
    assert fit.params.index[1:].tolist() == expected.tolist()


def test_priors_in_every_form():
    expected = [0.5, 0.25, 0.25]
    for priors in (expected, (2, 1, 1), {"c": 1, "a": 2, "b": 1}, pd.Series([1, 1, 2], [*"cba"])):
        assert_allclose(pls("y ~ .", DATA, priors=priors).priors, expected)
    assert_allclose(pls("y ~ .", DATA).priors, np.array([20, 15, 10]) / 45)
    for priors, message in [
        ("uniform", "Use 'equal'"),
        ([1, 2], "3 numbers in the order 'a', 'b', 'c'"),
        ({"a": 1, "B": 1, "c": 1}, "no value for the class 'b'"),
        ([1, 0, 1], "positive"),
        ([1, np.nan, 1], "positive"),
    ]:
        with pytest.raises(ValueError, match=message):
            pls("y ~ .", DATA, priors=priors)


@pytest.mark.parametrize(
    "kind", [np.asarray, lambda b: b.astype(object), lambda b: pd.Categorical(list(b))]
)
def test_bytes_are_text(kind):
    data = blobs([12, 9], 2, 1.0).assign(site=np.resize(["north", "söder"], 21))
    raw = data.assign(**{c: kind(np.array([s.encode() for s in data[c]])) for c in ("y", "site")})
    fit, expected = pls("y ~ .", raw, priors={b"a": 1, "b": 2}), pls("y ~ .", data, priors=[1, 2])
    pd.testing.assert_frame_equal(fit.discriminant, expected.discriminant)
    assert fit.evaluate(raw).brier == pytest.approx(expected.evaluate(data).brier)
