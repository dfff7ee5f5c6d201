"""A class as the response on a Dask frame: the same folds, choice, probabilities and figures."""

import matplotlib.pyplot as plt
import numpy as np
import pytest

import contreg
from contreg import Result, cr, ols, pls
from contreg.partitioned import class_figures, strata
from contreg.validation import brier
from labelled import blobs
from plant import assert_same, cut, plant


def graded(n, seed=0):
    """Sorted by class, so most partitions have only one."""
    data = plant(n, seed).sort_values("y", ignore_index=True)
    return data.assign(
        grade=np.array(["low", "mid", "high"])[np.digitize(data.index / n, [0.5, 0.9])]
    )


DATA, NEW = graded(400), graded(60, seed=1)
PARTS = cut(DATA, 0, 150, 380)
FORMULA = "grade ~ a + b + c + site"


def assert_same_performance(found, expected):
    for name, value in vars(expected).items():
        assert_same(getattr(found, name), value)


@pytest.mark.parametrize(
    ("method", "formula", "options"),
    [
        (cr, FORMULA, {"cv": 3}),
        (ols, "factor(fold > 1) ~ a + b + unshrunk(d)", {"priors": "equal"}),
        (pls, FORMULA, {"groups": "batch", "weights": "w", "subset": "d > 8"}),
    ],
)
def test_the_fit_is_that_of_memory(method, formula, options, monkeypatch):
    monkeypatch.setattr(brier, "JUDGED", 200)
    monkeypatch.setattr("contreg.partitioned.graphs._SHUFFLED", 200)
    monkeypatch.setattr(class_figures, "_EDGES", 16)
    found, expected = (method(formula, data, **options) for data in (PARTS, DATA))
    assert_same(found.discriminant, expected.discriminant)
    for name in ("brier", "chosen", "by_class", "confusion", "probabilities", "folds"):
        assert_same(getattr(found.cv, name), getattr(expected.cv, name))
    assert_same(found.summary(), expected.summary())


def test_copies_count_once_under_given_folds_too():
    data = blobs([30, 20], 20, 0.2)
    data = data.loc[data.index.repeat(np.resize([1, 3], 50))].reset_index(drop=True)
    found, expected = (pls("y ~ .", rows, 2, cv=4) for rows in (cut(data, 40), data))
    assert found.cv._calibrated._judged[0].support.count == pytest.approx(40)
    assert_same(found.discriminant, expected.discriminant)


@pytest.fixture(scope="module")
def pair():
    plt.switch_backend("agg")
    return [pls(FORMULA, data, ncomp=[2, 3], cv=3) for data in (PARTS, DATA)]


def test_every_property_is_as_in_memory_or_refused(pair):
    for found, expected in (pair, [fit.cv for fit in pair]):
        for name in (name for name in dir(type(expected)) if not name.startswith("_")):
            try:
                value = getattr(expected, name)
            except (ValueError, AttributeError) as error:
                with pytest.raises(type(error), match=str(error)[:25]):
                    getattr(found, name)
                continue
            if name == "row_weights":
                with pytest.raises(ValueError, match="Dask frame"):
                    getattr(found, name)
            elif name != "selectivity_ratio" and not callable(value):
                assert_same(getattr(found, name), value)


def test_nested_cv_and_compare(pair):
    assert_same_performance(*(fit.nested_cv(2) for fit in pair))
    both = [contreg.compare(FORMULA, d, methods=["OLS", "PLS"], cv=3) for d in (PARTS, DATA)]
    assert_same(*(comparison.paired for comparison in both), 1e-6)


def test_any_model_of_classes_answers_for_a_dask_frame(pair, tmp_path):
    found, expected = pair
    found.save(tmp_path / "model")
    new = NEW.assign(a=NEW.a.mask(NEW.index == 2))
    parts = cut(new, 0, 20)
    for model in (expected, contreg.load(tmp_path / "model")):
        for kind in ("class", "probability"):
            assert_same(model.predict(parts, type=kind), expected.predict(new, type=kind))
        assert_same(model.diagnostics(parts), expected.diagnostics(new).iloc[:, :6])
    assert_same_performance(expected.evaluate(parts), expected.evaluate(new))
    assert_same(found.diagnostics(), expected.diagnostics().iloc[:, :6])
    with pytest.raises(ValueError, match="no interval"):
        expected.predict(parts, interval="prediction")


@pytest.mark.parametrize("kind", ["overview", "scores", "outliers", "correlation", "confusion"])
def test_plots(kind, pair):
    assert_same(*(fit.plot(kind) for fit in pair))
    plt.close("all")


def test_very_many_rows_get_random_folds_that_give_the_same_fit_in_memory(monkeypatch):
    monkeypatch.setattr(strata, "AT_ONCE", 100)
    found = pls(FORMULA, PARTS)
    assert found.cv.description == "10 random folds"
    assert_same(found.discriminant, pls(FORMULA, DATA, cv=found.cv.folds.compute()).discriminant)


def test_a_class_with_one_row_is_named_and_no_other():
    data = DATA.assign(grade=DATA.grade.mask(DATA.index == 7, "odd"))
    with pytest.warns(UserWarning, match="only one row of 'odd'. "):
        assert isinstance(ols(FORMULA, cut(data, 200)), Result)
