"""What robust=True costs on clean data, what it saves on ruined data, and its speed.

    python -m benchmarks.robustness --data FOLDER

docs/benchmarks.md has the method and the results. The timing needs direpack.
"""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import contreg
from benchmarks import problems

RUINS = ["clean", "y", "X", "both"]
ALCOHOL = [24, 25, 35, 36, 37, 38]  # the rows of the octane data that are known to be outliers


def ruined(train: pd.DataFrame, response: str, ruin: str, rng: np.random.Generator) -> pd.DataFrame:
    """A tenth of the rows get a wrong response, wrong predictors, or both."""
    train, rows = train.copy(), rng.permutation(len(train))[: round(len(train) / 10)]
    columns = train.select_dtypes("number").columns.drop(response)
    columns = columns[train[columns].nunique() > 4]
    y, X = train[response].to_numpy(float, copy=True), train[columns].to_numpy(float, copy=True)
    if ruin in ("y", "both"):
        y[rows] += rng.uniform(3, 8, len(rows)) * y.std()
    if ruin in ("X", "both"):
        spread, p = X.std(axis=0), X.shape[1]
        for row in rows:
            band = np.exp(-0.5 * ((np.arange(p) - rng.integers(p)) / max(p / 30, 0.5)) ** 2)
            faults = [3 * spread * rng.normal(size=p), 10 * spread * band, 9 * X[row]]
            X[row] += faults[rng.integers(3)]  # noise, a band of something else, a wrong unit
    fresh = pd.DataFrame(X, train.index, columns).assign(**{response: y})
    return pd.concat([fresh, train.drop(columns=fresh.columns)], axis=1)[train.columns]


def errors(method, formula: str, data: pd.DataFrame, splits: int, seed: int) -> pd.Series:
    """Test errors over that of the plain fit to clean rows, each pooled over the splits."""
    rng, response, found = np.random.default_rng(seed), formula.split(" ~")[0], []
    for _ in range(splits):
        order = rng.permutation(len(data))
        train, test = data.iloc[order[len(data) // 4 :]], data.iloc[order[: len(data) // 4]]
        fits = {"reference": method(formula, train)}
        for ruin in RUINS:
            spoilt = ruined(train, response, ruin, rng)
            fits[ruin] = method(formula, spoilt, robust=True)
        fits["both, not robust"] = method(formula, spoilt)
        found.append({name: fit.evaluate(test)["rmsep"] ** 2 for name, fit in fits.items()})
    pooled = np.sqrt(pd.DataFrame(found).mean())
    return pooled.drop("reference") / pooled["reference"]


def accuracy(folder: Path | None, method, splits: int, seed: int) -> None:
    every = problems.from_files(folder) | problems.shipped() | problems.of_r()
    table = {}
    for name, (formula, data) in every.items():
        if name.startswith("corn_mp5") or len(data) < 30 or formula.split(" ~")[0] not in data:
            continue
        if name.startswith("octane"):
            data = data.drop(index=ALCOHOL)
        table[name] = errors(method, formula, problems.without_repeats(data), splits, seed)
    ratios = pd.DataFrame(table).T
    ratios.loc["geometric mean"] = np.exp(np.log(ratios).mean())
    print(ratios.round(2).to_string())


def speed(folder: Path | None) -> None:
    from direpack import sprm

    rng = np.random.default_rng(0)
    cases = {name: problems.shipped()[name] for name in ("gasoline", "tecator", "prostate")}
    cases |= {k: v for k, v in problems.from_files(folder).items() if k[:5] in ("octan", "cassa")}
    for n, p in [(500, 1000), (5000, 50)]:
        X = rng.normal(size=(n, 10)) @ rng.normal(size=(10, p)) + rng.normal(size=(n, p))
        frame = pd.DataFrame(X).add_prefix("x")
        cases[f"{n} x {p}"] = "y ~ .", frame.assign(y=X[:, :5].sum(axis=1) + rng.normal(size=n))
    for name, (formula, clean) in cases.items():
        response, times = formula.split(" ~")[0], []
        predictors = contreg.pls(formula, clean, 1).params.index[1:]
        for _ in range(15):  # direpack's rounds depend much on which rows are ruined
            data = ruined(clean, response, "both", rng)
            X, y = data[predictors].to_numpy(float), data[response].to_numpy()
            start = time.perf_counter()
            contreg.pls(formula, data, 5, robust=True)
            middle = time.perf_counter()
            sprm(n_components=5, eta=0.0, verbose=False).fit(X, y)
            times.append([middle - start, time.perf_counter() - middle])
        ours, theirs = np.median(times, axis=0)
        print(f"{name:16} {1e3 * ours:7.1f} ms, direpack {1e3 * theirs:7.1f}: {theirs / ours:.1f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--method", default="cr")
    parser.add_argument("--splits", type=int, default=10)
    parser.add_argument("--seed", type=int, default=6)
    parser.add_argument("--speed", action="store_true", help="time it against direpack instead")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    if arguments.speed:
        speed(arguments.data)
    else:
        method = getattr(contreg, arguments.method)
        accuracy(arguments.data, method, arguments.splits, arguments.seed)
