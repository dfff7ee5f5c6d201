"""The other packages, each given bare arrays and its fastest settings for the job."""

import contextlib
import io
import itertools
import subprocess
import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import ikpls.fast_cross_validation.numpy
import ikpls.numpy
import numpy as np
from sklearn.cross_decomposition import PLSRegression
from sklearn.linear_model import RidgeCV

from benchmarks.measure import Timing, clock

# Beyond this ratio of the sides only one of ikpls's algorithms stands a chance: the second forms
# X'X, which pays when X is tall and is ruinous when it is wide.
LOPSIDED = 10


@dataclass(frozen=True)
class _IkplsRoute:
    fast: bool
    algorithm: int
    jobs: int
    scale: bool

    def __str__(self) -> str:
        kind, jobs = "fast" if self.fast else "plain", "1 job" if self.jobs == 1 else "all cores"
        return f"ikpls ({kind}, algorithm {self.algorithm}, {jobs})"

    def rmsep(self, X: np.ndarray, y: np.ndarray, ncomp: int, labels: np.ndarray) -> np.ndarray:
        module = ikpls.fast_cross_validation.numpy if self.fast else ikpls.numpy
        # The plain route already copies each fold's rows when it picks them out.
        model = module.PLS(self.algorithm, scale_X=self.scale, scale_Y=False, ddof=1, copy=False)
        with contextlib.redirect_stdout(io.StringIO()):
            press = model.cross_validate(X, y, ncomp, labels, _press, n_jobs=self.jobs, verbose=0)
        return np.sqrt(sum(press.values()) / len(y))


def ikpls_curve(
    X: np.ndarray, y: np.ndarray, ncomp: int, labels: np.ndarray, scale: bool
) -> Timing:
    """Time the RMSEP curve for 1 to `ncomp` factors by the fastest of ikpls's routes."""
    n, p = X.shape
    # The fast cross-validation forms X'X under either algorithm.
    kinds = [False] if p > LOPSIDED * n else [True, False]
    routes = [
        _IkplsRoute(*settings, scale)
        for settings in itertools.product(kinds, _algorithms(X), [1, -1])
    ]
    for route in routes:
        # Starting joblib's workers is a cost of the first call only, so it is left out.
        route.rmsep(X[:40, :5], y[:40], 1, np.arange(40))

    def race(labels: np.ndarray) -> list[Timing]:
        return [clock(str(r), partial(r.rmsep, X, y, ncomp, labels), once=True) for r in routes]

    # Leave-one-out by the slowest route can take minutes, so heats on a few rows come first.
    # The margin in seconds covers the fixed cost of the parallel routes.
    for held_out in (8, 40, 200, 1000):
        if len(routes) > 1 and held_out <= len(set(labels)) / 4:
            rows = np.arange(n)
            times = [t.seconds for t in race(np.where(rows < held_out, rows, -1 - rows % 2))]
            routes = [r for r, t in zip(routes, times, strict=True) if t < 1.3 * min(times) + 0.1]
    final = dict(zip(routes, race(labels), strict=True))
    winner = min(final, key=lambda route: final[route].seconds)
    best = final[winner]
    return _fastest([best, clock(best.name, partial(winner.rmsep, X, y, ncomp, labels))])


def ikpls_fit(X: np.ndarray, y: np.ndarray, ncomp: int) -> Timing:
    """Time the slopes of one fit."""
    return _fastest(
        [
            clock(f"ikpls (algorithm {a})", partial(_ikpls_slopes, X, y, ncomp, a))
            for a in _algorithms(X)
        ]
    )


def ikpls_bootstrap(X: np.ndarray, y: np.ndarray, ncomp: int, resamples: int) -> Timing:
    """Time a loop of fits on resampled rows; the answer is the slopes' standard errors."""

    def loop(algorithm: int) -> np.ndarray:
        # These are the draws that contreg makes from its default seed.
        draws = np.random.default_rng(0).integers(len(y), size=(resamples, len(y)))
        return np.std([_ikpls_slopes(X[d], y[d], ncomp, algorithm) for d in draws], axis=0, ddof=1)

    return _fastest(
        [clock(f"ikpls loop (algorithm {a})", partial(loop, a)) for a in _algorithms(X)]
    )


def sklearn_fit(X: np.ndarray, y: np.ndarray, ncomp: int) -> Timing:
    """Time the slopes of one fit."""
    return clock("scikit-learn", lambda: PLSRegression(ncomp, scale=False).fit(X, y).coef_[0])


def sklearn_ridge(X: np.ndarray, y: np.ndarray, deltas: np.ndarray) -> Timing:
    """Time ridge under leave-one-out; the answer is the lowest MSEP."""
    return clock("scikit-learn RidgeCV", lambda: -RidgeCV(deltas).fit(X, y).best_score_)


def r_curve(X: np.ndarray, y: np.ndarray, ncomp: int, labels: np.ndarray) -> Timing:
    """Time the RMSEP curve in R pls, on R's own clock so that start-up does not count."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "matrix.bin")
        np.column_stack([labels, y, X]).T.tofile(file)
        command = ["Rscript", Path(__file__).with_name("pls.R"), file, str(len(y)), str(ncomp)]
        version, seconds, *rmsep = subprocess.check_output(command, text=True).split()
    return Timing(f"R pls {version} (kernelpls)", float(seconds), np.array(rmsep, float))


def _algorithms(X: np.ndarray) -> list[int]:
    n, p = X.shape
    return [1] if p > LOPSIDED * n else [2] if n > LOPSIDED * p else [1, 2]


def _fastest(timings: list[Timing]) -> Timing:
    return min(timings, key=lambda timing: timing.seconds)


def _ikpls_slopes(X: np.ndarray, y: np.ndarray, ncomp: int, algorithm: int) -> np.ndarray:
    return ikpls.numpy.PLS(algorithm, scale_X=False, scale_Y=False).fit(X, y, ncomp).B[-1, :, 0]


def _press(observed: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    return np.sum((predicted - observed) ** 2, axis=(1, 2))
