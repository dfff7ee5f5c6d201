"""Learned steps, against the same objects fitted by hand."""

import json
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import contreg
from contreg.formula import dump_design, load_design, model_frame

pytest.importorskip("sklearn")

from sklearn.base import clone
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectFpr, SelectKBest, f_regression
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

NAMES = [f"x{j}" for j in range(6)]


class OnArrays:
    def __init__(self, power=1):
        self.power, self.centre = power, None

    def fit(self, X, y=None):
        self.centre = X[:, :].mean(axis=0)

    def transform(self, X):
        X -= self.centre
        return X**self.power


class OnFrames:
    def fit(self, X, y=None):
        self.medians = X.median()
        return self

    def transform(self, X):
        return X.fillna(self.medians)


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(30, 6)), columns=NAMES)
    return frame.assign(y=frame.x1 + 0.6 * frame.x4 + rng.normal(size=30) / 2)


@pytest.fixture
def gappy(data):
    return data.assign(x0=data.x0.mask(data.index < 3), x4=data.x4.mask(data.index % 9 == 5))


def build(right, data, step, **options):
    return model_frame(f"y ~ {right}", data, env={"step": step}, **options)


def saved(frame):
    return json.loads(json.dumps(dump_design(frame.design), allow_nan=False))


STEPS = [SimpleImputer(), KNNImputer(n_neighbors=2), StandardScaler()]
STEPS += [SelectKBest(f_regression, k=2), SelectFpr(f_regression, alpha=0.2), PCA(3)]


@pytest.mark.parametrize("step", STEPS, ids=lambda step: type(step).__name__)
def test_a_step_is_fitted_in_each_fold_and_remembered(data, gappy, step):
    data = gappy if "Imputer" in repr(step) else data
    frame, X = build("step(.)", data, step), data[NAMES]
    assert (frame.learns, frame.n_missing) == (True, 0)
    assert not hasattr(step, "n_features_in_")
    assert_allclose(frame.X, clone(step).fit(X, data.y).transform(X))
    loaded = load_design(saved(frame), {"step": clone(step)})
    assert_allclose(loaded.matrix(data[:3])[0], frame.X[:3])
    assert saved(frame) == json.loads(json.dumps(dump_design(loaded)))

    train, shuffled = np.array([*range(4, 24), 5, 5]), data.y.to_numpy()[::-1]
    for Y, y in [(None, data.y.to_numpy()), (shuffled[:, None], shuffled)]:
        by_hand = clone(step).fit(X.iloc[train], y[train])
        matrix, design = frame.relearn(train, Y)
        assert_allclose(matrix, by_hand.transform(X))
        assert_allclose(design.matrix(data[:3])[0], matrix[:3])
        names = [name.removeprefix("step(.)[").removesuffix("]") for name in design.predictors]
        assert names == list(by_hand.get_feature_names_out())


def test_a_selector_is_validated_as_in_a_pipeline(data):
    pick, splits = SelectKBest(f_regression, k=3), KFold(5)
    fit = contreg.pls("y ~ pick(.)", data, ncomp=2, cv=splits)
    pipeline = make_pipeline(pick, PLSRegression(2, scale=False))
    expected = cross_val_predict(pipeline, data[NAMES], data.y, cv=splits)
    assert_allclose(fit.cv.predictions, expected.ravel())


def test_a_selector_may_give_a_fold_other_columns_also_in_an_interaction(data):
    frame = build("step(. - g):g", data.assign(g=["a", "b"] * 15), SelectFpr(f_regression))
    matrix, design = frame.relearn(np.arange(30), data[["x2"]].to_numpy() + frame.Y / 100)
    assert list(frame.design.predictors[:2]) == ["x1:g[a]", "x4:g[a]"]
    assert list(design.predictors) == ["x2:g[a]", "x2:g[b]"]
    assert_allclose(matrix.sum(axis=1), data.x2)


def test_only_a_step_that_handles_gaps_keeps_their_rows(gappy):
    complete = gappy.dropna()
    for step in (SelectKBest(f_regression, k=6), StandardScaler(), OnArrays()):
        frame = build("step(.)", gappy, step)
        assert_array_equal(frame.X, build("step(.)", complete, step).X)
        assert_array_equal(np.isnan(frame.design.matrix(gappy)[0][:, 1]), gappy.isna().any(axis=1))
        assert np.isnan(frame.design.matrix(gappy[:1])[0]).all()
    assert build("step(.)", gappy, OnFrames()).n_missing == 0
    assert build("step(. - x0) + x0", gappy, SimpleImputer()).n_missing == 3


def test_an_imputer_learns_only_from_the_rows_that_are_kept(gappy):
    gappy.loc[10, "y"] = np.nan
    frame = build("step(x0)", gappy, SimpleImputer())
    assert_allclose(frame.X[0], gappy.x0.drop(10).mean())
    assert list(frame.design.predictors) == ["step(x0)"]


def test_steps_nest_with_the_built_in_functions(gappy):
    X, impute = gappy[NAMES], SimpleImputer()
    scaled = (X - X.mean()) / X.std()
    assert_allclose(build("step(scale(.))", gappy, impute).X, scaled.fillna(0), atol=1e-12)
    assert_allclose(build("step(exp(.))", gappy, impute).X, np.exp(X).fillna(np.exp(X).mean()))
    assert_allclose(build("center(step(x0, x4))", gappy, impute).X[0, 0], 0, atol=1e-12)


def test_a_step_on_text(data):
    data["g"] = ["a", "b", None] * 9 + ["b"] * 3
    frame = build("step(g)", data, SimpleImputer(strategy="most_frequent"))
    assert frame.X[:3, 0].tolist() == [0, 1, 1]
    frame = build("step(g)", data.dropna(), OneHotEncoder())
    assert list(frame.design.predictors) == ["step(g)[g_a]", "step(g)[g_b]"]


@pytest.mark.parametrize("step", [StandardScaler(), OnArrays()])
def test_weight_two_is_a_repeated_row(data, step):
    weights = np.resize([1, 2, 3], 30)
    repeated = build("step(.)", data.loc[data.index.repeat(weights)], step).design
    assert_allclose(build("step(.)", data, step, weights=weights).X, repeated.matrix(data)[0])


@pytest.mark.parametrize("make", [OnArrays, OnFrames])
def test_a_step_of_ones_own_saves_and_pickles(data, gappy, make):
    frame = build("step(.)", data, make())
    expected = frame.design.matrix(gappy)[0]
    assert_array_equal(load_design(saved(frame), {"step": make()}).matrix(gappy)[0], expected)
    twin = pickle.loads(pickle.dumps(frame))
    assert_array_equal(twin.design.matrix(gappy)[0], expected)
    assert_array_equal(twin.relearn(np.arange(30))[0], frame.X)


def test_loading_says_what_is_needed(data):
    state = saved(build("step(.)", data, OnArrays(2)))
    for env in ({}, {"step": OnFrames()}, {"step": OnArrays}):
        with pytest.raises(ValueError, match=r"env={'step': OnArrays\(...\)}"):
            load_design(state, env)
    with pytest.raises(ValueError, match="fitted with power=2.*has power=1"):
        load_design(state, {"step": OnArrays()})


def test_a_step_that_holds_other_objects_cannot_be_saved(data):
    frame = build("step(.)", data, make_pipeline(SimpleImputer(), StandardScaler()))
    with pytest.raises(ValueError, match="cannot be saved.*step step.*'steps'"):
        dump_design(frame.design)


class Cheat(OnFrames):
    def transform(self, X):
        return X - X.mean()


@pytest.mark.parametrize(
    ("right", "step", "message"),
    [
        ("step(.)", SimpleImputer, "step is a class"),
        ("step(., 3)", PCA(), "takes only columns"),
        ("step(.)", PCA(40), r"step\(.\): n_components=40"),
        ("step(.)", Cheat(), "depends on the other rows"),
    ],
)
def test_refusals(data, right, step, message):
    with pytest.raises(ValueError, match=message):
        build(right, data, step)


SCRIPT = """
import pickle, sys
import scipy.special
from contreg.formula import model_frame

class Shift:
    def fit(self, X, y): self.by = X.min()
    def transform(self, X): return X - self.by
    def twice(self, x): return 2 * x

env = {"shift": Shift(), "f": lambda x: Shift().twice(scipy.special.gamma(x))}
frame = model_frame("y ~ shift(x) + f(x)", {"y": [1, 2], "x": [3, 4]}, env=env)
assert "sklearn" not in sys.modules
sys.stdout.buffer.write(pickle.dumps(frame.design))
"""


def test_code_from_a_notebook_needs_no_scikit_learn_and_outlives_its_process():
    root = Path(__file__).parents[2]
    run = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, check=True, cwd=root)
    assert_allclose(pickle.loads(run.stdout).matrix({"x": 5})[0], [[2, 48]])


def test_the_summary_says_that_errors_hold_a_selector_fixed():
    hald, best = contreg.datasets.load("hald"), SelectKBest(f_regression, k=2)
    assert "learned steps" in str(contreg.ols("y ~ best(.)", hald, env={"best": best}).summary())
    assert "learned steps" not in str(contreg.ols("y ~ scale(.)", hald).summary())
