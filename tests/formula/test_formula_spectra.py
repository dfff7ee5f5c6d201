"""`detrend`, `emsc`, `normalize` and `kernel` against their definitions."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist, pdist

from contreg import load, pls, ridge
from contreg.formula import model_frame

RNG = np.random.default_rng(0)
PLACES = RNG.permutation([*range(900, 920, 2), *range(1000, 1020, 2)])  # a gap, and no order
X = RNG.normal(size=(30, 20)) + 3 * np.sin(PLACES)
DATA = pd.DataFrame(X, columns=[f"nm{place}" for place in PLACES]).assign(y=np.sin(X[:, 0]))


def matrix(term):
    frame = model_frame(f"y ~ {term}", DATA, env={})
    np.testing.assert_allclose(frame.design.matrix(DATA[:3])[0], frame.X[:3])
    return pd.DataFrame(frame.X, columns=frame.design.predictors)[DATA.columns[:-1]].to_numpy()


@pytest.mark.parametrize("degree", [0, 1, 2])
def test_detrend_and_emsc_follow_the_axis(degree):
    powers = np.vander(PLACES - 950.0, degree + 1)
    trends = powers @ np.linalg.lstsq(powers, X.T)[0]
    np.testing.assert_allclose(matrix(f"detrend(., {degree})"), X - trends.T, atol=1e-10)
    fitted = np.linalg.lstsq(np.column_stack([X.mean(axis=0), powers]), X.T)[0]
    expected = (X.T - powers @ fitted[1:]) / fitted[0]
    np.testing.assert_allclose(matrix(f"emsc(., {degree})"), expected.T, atol=1e-10)


def test_normalize():
    for norm, sizes in [
        ("l2", np.sqrt(np.sum(X**2, 1))),
        ("l1", abs(X).sum(1)),
        ("max", abs(X).max(1)),
    ]:
        np.testing.assert_allclose(matrix(f"normalize(., '{norm}')"), X / sizes[:, None])


def kernel_ridge(train, test, width, delta):
    divisor, n = width * np.median(pdist(X[train], "sqeuclidean")), len(train)
    K = np.exp(-cdist(X, X[train], "sqeuclidean") / divisor)
    system = np.block([[K[train] + delta * np.eye(n), np.ones((n, 1))], [np.ones(n), 0]])
    solution = np.linalg.solve(system, [*DATA["y"][train], 0])
    return K[test] @ solution[:-1] + solution[-1]


def test_ridge_on_a_kernel_is_kernel_ridge_and_each_fold_learns_its_own():
    folds = np.arange(30) % 3
    fit = ridge("y ~ kernel(., width=3)", DATA, delta=0.1, cv=folds)
    for fold in range(3):
        train, test = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        expected = kernel_ridge(train, test, 3, 0.1)
        np.testing.assert_allclose(fit.cv.predictions[test], expected, atol=1e-9)


def test_a_saved_kernel_says_that_it_holds_rows(tmp_path):
    fit = pls("y ~ kernel(snv(.))", DATA[:20], ncomp=3)
    with pytest.warns(UserWarning, match="training rows"):
        fit.save(tmp_path / "model")
    np.testing.assert_allclose(load(tmp_path / "model").predict(DATA), fit.predict(DATA))


@pytest.mark.parametrize(
    ("term", "words"),
    [("kernel(., width=0)", "positive"), ("detrend(., 19)", "nothing"), ("normalize(., 2)", "l2")],
)
def test_refusals(term, words):
    with pytest.raises(ValueError, match=words):
        model_frame(f"y ~ {term}", DATA, env={})
