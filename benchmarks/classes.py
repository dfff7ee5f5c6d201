"""Measure classification: the default's errors beside its rivals', noise, and the time it takes.

The rivals are scikit-learn's. Shrinkage LDA takes its shrinkage from Ledoit and Wolf's formula.
PLS-DA takes the number of factors with the fewest errors in ten stratified folds, and gets its
probabilities and labels from a logistic regression on the held-out indicators.
"""

import argparse
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import datasets as toys
from sklearn.cross_decomposition import PLSRegression
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, train_test_split
from statsmodels.datasets import spector

import contreg
from benchmarks.measure import MISSED, Row, duration, machine, markdown, verdict

Data = tuple[np.ndarray, np.ndarray]
# A name, the data for a seed, and the number or share of the rows to train on
Case = tuple[str, Callable[[int], Data], float]
BANDS, MOST_FACTORS = 15, 30


def simulate(
    seed: int, rows: int, channels: int, shares: list[float], effect: float, noise: float
) -> Data:
    """Spectra whose classes differ in the mean heights of their bands, with scatter and drift."""
    rng, axis = np.random.default_rng(seed), np.linspace(0, 1, channels)
    centres, widths = rng.uniform(0, 1, (BANDS, 1)), rng.uniform(0.015, 0.08, (BANDS, 1))
    y = rng.choice(len(shares), rows, p=shares)
    heights = effect * rng.normal(size=(len(shares), BANDS))[y] + rng.normal(size=(rows, BANDS))
    bands = np.exp(-0.5 * ((axis - centres) / widths) ** 2)
    gain, level, tilt = rng.normal(size=(3, rows, 1))
    X = (1 + heights * np.geomspace(1, 0.05, BANDS)) @ bands * (1 + 0.05 * gain)
    return rng.normal(X + 0.2 * (level + tilt * axis), noise), y


def risk_factors(seed: int) -> Data:
    """A weak table in mixed units, like a study of low birth weight. About 30% are cases."""
    rng, rows = np.random.default_rng(seed), 1200
    measured = rng.normal([23, 130], [5, 30], (rows, 2))
    flags = rng.random((rows, 5)) < [0.15, 0.35, 0.4, 0.07, 0.15]
    X = np.hstack([measured, flags, rng.poisson([0.2, 0.8], (rows, 2))])
    logits = 0.5 + X @ [-0.03, -0.015, 1.2, 0.9, 0.9, 1.8, 0.8, 0.5, 0.05]
    return X, (rng.logistic(size=rows) < logits).astype(int)


def shifted(seed: int, columns: int, distance: float) -> Data:
    """Two equal classes of independent normals, whose means lie this far apart."""
    X, y = np.random.default_rng(seed).normal(size=(1000, columns)), np.arange(1000) % 2
    X[:, :2] += y[:, None] * distance / np.sqrt(2)
    return X, y


def weak_tables() -> Iterator[Case]:
    grades = spector.load_pandas()
    yield "spector", lambda _: (grades.exog.to_numpy(), grades.endog.to_numpy(int)), 0.75
    yield "risk factors, 140 × 9", risk_factors, 140
    yield "2 SD apart, 20 × 5", partial(shifted, columns=5, distance=2), 20
    yield "1 SD apart, 60 × 10", partial(shifted, columns=10, distance=1), 60


def real_spectra(outside: Path) -> Iterator[Case]:
    cassava = pd.read_csv(outside / "cassava.csv")
    for column in ("set", "year"):
        data = cassava.filter(like="nm").to_numpy()[:, ::3], pd.factorize(cassava[column])[0]
        yield f"cassava, {column}", lambda _, data=data: data, 0.7


def problems() -> Iterator[Case]:
    for name in ("wine", "breast_cancer", "digits"):
        data = getattr(toys, f"load_{name}")(return_X_y=True)
        yield name.replace("_", " "), lambda _, data=data: data, 0.7
    for name, shares, effect, noise, rows in [
        ("2 classes", [0.5, 0.5], 0.5, 0.02, 60),
        ("3 unequal classes", [0.6, 0.25, 0.15], 0.7, 0.05, 90),
        ("5 classes", [0.2] * 5, 0.7, 0.1, 100),
    ]:
        settings = {"shares": shares, "effect": effect, "noise": noise}
        yield f"spectra, {name}", partial(simulate, rows=1000, channels=200, **settings), rows


def frame(X: np.ndarray, y: np.ndarray | None = None) -> pd.DataFrame:
    table = pd.DataFrame(X).add_prefix("x")
    return table if y is None else table.assign(y=pd.Categorical(y))


def ours(method: Callable, X: np.ndarray, y: np.ndarray, new: np.ndarray) -> np.ndarray:
    return method("y ~ .", frame(X, y)).predict(frame(new), type="probability").to_numpy()


def shrinkage_lda(X: np.ndarray, y: np.ndarray, new: np.ndarray) -> np.ndarray:
    return LinearDiscriminantAnalysis("lsqr", "auto").fit(X, y).predict_proba(new)


def pls_da(scale: bool, X: np.ndarray, y: np.ndarray, new: np.ndarray) -> np.ndarray:
    Y, most = np.eye(y.max() + 1)[y], min(MOST_FACTORS, X.shape[1])

    def indicators(train: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """(rows, factors, classes)"""
        model = PLSRegression(most, scale=scale).fit(X[train], Y[train])
        loadings = model.y_loadings_.T * (Y[train].std(axis=0, ddof=1) if scale else 1)
        return (model.transform(rows)[..., None] * loadings).cumsum(axis=1) + Y[train].mean(axis=0)

    held = np.empty((len(y), most, Y.shape[1]))
    for train, test in StratifiedKFold(10, shuffle=True, random_state=0).split(X, y):
        held[test] = indicators(train, X[test])
    wrong, squares = held.argmax(axis=2) != y[:, None], (held - Y[:, None]) ** 2
    best = np.lexsort((squares.sum(axis=(0, 2)), wrong.sum(axis=0)))[0]
    link = LogisticRegression(C=100, max_iter=1000).fit(held[:, best], y)
    return link.predict_proba(indicators(np.arange(len(y)), new)[:, best])


RIVALS = {
    "shrinkage LDA": shrinkage_lda,
    "PLS-DA": partial(pls_da, False),
    "PLS-DA, scaled": partial(pls_da, True),
}
METHODS = {"cr": partial(ours, contreg.cr), "pls": partial(ours, contreg.pls), **RIVALS}


def accuracy(cases: Iterator[Case], seed: int, splits: int, has_target: bool = False) -> list[Row]:
    figures, rows = [], []
    for name, make, size in cases:
        found = np.zeros((splits, len(METHODS), 2))
        for split in range(seed, seed + splits):
            X, y = make(split)
            X, new, y, truth = train_test_split(
                X, y, train_size=size, stratify=y, random_state=split
            )
            for i, method in enumerate(METHODS.values()):
                probabilities = method(X, y, new)
                squares = (probabilities - np.eye(y.max() + 1)[truth]) ** 2
                wrong = probabilities.argmax(axis=1) != truth
                found[split - seed, i] = squares.sum(axis=1).mean(), wrong.mean()
        figures.append(found)
        rows.append({"Data": name} | _cells(found.mean(axis=0)))
    by_split = np.mean(figures, axis=0)
    means, errors = by_split.mean(axis=0), (by_split - by_split[:, :1]).std(axis=0, ddof=1)
    best = means[-len(RIVALS) :].min(axis=0)
    met = {"Met": "yes" if np.all(means[0] <= best) else MISSED} if has_target else {}
    rows.append({"Data": "mean"} | _cells(means) | met)
    return [*rows, {"Data": "SE of the difference from cr"} | _cells(errors / np.sqrt(splits))]


def _cells(figures: np.ndarray) -> Row:
    return {name: f"{b:.3f}, {e:.1%}" for name, (b, e) in zip(METHODS, figures, strict=True)}


def noise(seed: int, repeats: int) -> list[Row]:
    rows = []
    for sizes in ([20, 20], [30, 10], [14, 13, 13]):
        y, gaps, right = np.repeat(np.arange(len(sizes)), sizes), [], []
        for rng in map(np.random.default_rng, range(seed, seed + repeats)):
            fit = contreg.cr("y ~ .", frame(rng.normal(size=(40, 1000)), y))
            new = fit.predict(frame(rng.normal(size=(100, 1000))), type="probability")
            gaps.append((new - fit.priors).abs().to_numpy().mean())
            right.append(fit.nested_cv().accuracy)
        rows.append(
            {
                "Classes": " + ".join(map(str, sizes)),
                "Mean distance from the priors": f"{np.mean(gaps):.3f}",
                "In the worst data set": f"{np.max(gaps):.3f}",
                "Nested accuracy": f"{np.mean(right):.1%}",
                "Chance": f"{max(sizes) / 40:.1%}",
            }
        )
    return rows


def timed_problems() -> Iterator[tuple[str, Data]]:
    yield "wine", toys.load_wine(return_X_y=True)
    yield "breast cancer", toys.load_breast_cancer(return_X_y=True)
    yield "digits", toys.load_digits(return_X_y=True)
    for rows, channels, q in [(100, 1000, 3), (1000, 500, 4), (5000, 50, 3), (200_000, 50, 3)]:
        data = simulate(0, rows, channels, [1 / q] * q, 0.5, 0.05)
        yield f"{rows:,} × {channels:,}, {q} classes", data
    yield "1,500 × 50, 60 classes", simulate(0, 1500, 50, [1 / 60] * 60, 0.5, 0.05)


def seconds(*works: Callable[[], object]) -> np.ndarray:
    """The least time of each, taking turns."""
    times: list[list[float]] = []
    while len(times) < 3 or (np.sum(times) < 1 and len(times) < 20):
        times.append([])
        for work in works:
            start = time.perf_counter()
            work()
            times[-1].append(time.perf_counter() - start)
    return np.min(times, axis=0)


def speed() -> list[Row]:
    """A search, and a first prediction, which calibrates. The regression has the same folds."""

    def run(method: Callable, formula: str, data: pd.DataFrame, **options: object) -> None:
        method(formula, data, **options).predict(data[:10])

    rows = []
    for name, (X, y) in timed_problems():
        labelled = frame(X, y)
        indicators = frame(X).join(pd.get_dummies(y, prefix="y", dtype=float))
        for method in (contreg.cr, contreg.pls, contreg.ridge):
            own, plain = seconds(
                partial(run, method, "y ~ .", labelled),
                partial(run, method, "cols('y_*') ~ .", indicators, cv=10),
            )
            times = {"Classes": duration(own), "Regression": duration(plain)}
            row = {"Data": name, "Method": method.__name__, **times, "Ratio": f"{own / plain:.2f}"}
            rows.append(row | verdict(own / plain, 3))
    return rows


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help="any of accuracy, weak, cassava, noise and speed")
    parser.add_argument(
        "--seed", type=int, default=3000, help="the first; lower ones served to tune"
    )
    parser.add_argument("--splits", type=int, default=60)
    parser.add_argument("--outside", type=Path, help="a folder with cassava.csv")
    given = parser.parse_args()
    parts = {
        "accuracy": partial(accuracy, problems(), given.seed, given.splits, has_target=True),
        "weak": partial(accuracy, weak_tables(), given.seed, given.splits),
        "noise": partial(noise, given.seed, given.splits),
        "speed": speed,
    }
    if given.outside is not None:
        parts["cassava"] = partial(accuracy, real_spectra(given.outside), given.seed, given.splits)
    warnings.filterwarnings("ignore", module="sklearn")  # NIPALS often stops at its last iteration
    print(machine("scikit-learn"))
    tables = []
    for name in given.parts or parts:
        tables.append(markdown(parts[name]()))
        print(f"\n{name.capitalize()}\n\n{tables[-1]}", flush=True)
    return int(any(MISSED in table for table in tables))


if __name__ == "__main__":
    sys.exit(main())
