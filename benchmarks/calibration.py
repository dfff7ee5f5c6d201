"""Measure `calibrate` and `keep`: their errors, their honesty and their speed.

Each data set is split at random, two thirds for training. A ratio is of test RMSEPs over all the
splits, to that of tuned ridge. AOM-Ridge runs if nirs4all-methods is installed.
"""

import argparse
import sys
import warnings
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd

import contreg
from benchmarks import problems, spectra
from benchmarks.defaults import tuned_ridge
from benchmarks.measure import (
    MISSED,
    Row,
    clock,
    duration,
    machine,
    markdown,
    megabytes,
    profile,
    verdict,
)
from benchmarks.problems import Problem

TWELVE = (
    *("gasoline", "tecator: fat", "tecator: protein", "cookie: fat", "cookie: sucrose"),
    *("corn_m5: moisture", "corn_m5: oil", "corn_mp5: protein", "wheat: protein"),
    *("mash: Glucose", "peach: Brix", "cassava: tbc"),
)
TABLES = ("pac", "fearn", "hitters")
OCTANE_WITH_ALCOHOL = [24, 25, 35, 36, 37, 38]
COUNTS = (2, 3, 5, 8, 12, 20, 50)
HAS_PEER = find_spec("n4m") is not None

calibrate = partial(contreg.calibrate, progress=False)


def real_spectra(folder: Path | None) -> dict[str, Problem]:
    """Every response, without repeated rows and flagged outliers. It is the first column."""
    gasoline, meat = contreg.datasets.load("gasoline"), contreg.datasets.load("tecator")
    found = {"gasoline": ("octane ~ .", gasoline[["octane", *gasoline.columns.drop("octane")]])}
    channels = list(meat.filter(regex=r"^ch\d"))
    for response in meat.columns.drop([*channels, "subset"]):
        found[f"tecator: {response}"] = f"{response} ~ .", meat[[response, *channels]]
    for name, (formula, frame) in problems.from_files(folder).items():
        if folder and name.startswith("cookie"):
            frame = frame[~pd.read_csv(folder / "cookie.csv")["outlier"].astype(bool)]
        if name.startswith("octane"):
            frame = frame.drop(index=OCTANE_WITH_ALCOHOL)
        if not name.startswith(TABLES):
            found[name] = formula, frame
    return {name: (f, problems.without_repeats(frame)) for name, (f, frame) in found.items()}


def tables(folder: Path | None) -> dict[str, Problem]:
    of_files = problems.from_files(folder)
    return {name: of_files[name] for name in of_files if name.startswith(TABLES)} | problems.of_r()


def aom_ridge(train: pd.DataFrame) -> Callable[[pd.DataFrame], np.ndarray]:
    from n4m.model_selection.aom_calibration import AOMRidgeRegressor

    values = train.to_numpy(float)
    model = AOMRidgeRegressor(cv=5).fit(values[:, 1:], values[:, 0])
    return lambda test: model.predict(test.to_numpy(float)[:, 1:])


def halves(frame: pd.DataFrame, splits: int, seed: int) -> list[tuple[pd.DataFrame, pd.DataFrame]]:
    rng, size = np.random.default_rng(seed), round(2 * len(frame) / 3)
    orders = [rng.permutation(len(frame)) for _ in range(splits)]
    return [(frame.iloc[order[:size]], frame.iloc[order[size:]]) for order in orders]


def errors_of(problem: Problem, splits: int, seed: int, with_peer: bool) -> pd.Series:
    """Each contestant's test RMSEP over tuned ridge's."""
    (formula, frame), squares = problem, []
    for train, test in halves(frame, splits, seed):
        fits = {
            "ridge": tuned_ridge(formula, train),
            "calibrate": calibrate(formula, train),
            "nonlinear": calibrate(formula, train, nonlinear=True),
        }
        squares.append({name: fit.evaluate(test)["rmsep"] ** 2 for name, fit in fits.items()})
        if with_peer:
            squares[-1]["AOM-Ridge"] = np.mean((aom_ridge(train)(test) - test.iloc[:, 0]) ** 2)
    errors = np.sqrt(pd.DataFrame(squares).mean())
    return errors.drop("ridge") / errors["ridge"]


def geometric_mean(values: pd.DataFrame | pd.Series) -> pd.Series:
    return np.exp(np.log(values).mean())


def tabulate(table: pd.DataFrame, title: str) -> str:
    """With the geometric mean of each column as the last row."""
    table = pd.concat([table, geometric_mean(table).to_frame("geometric mean").T])
    rows = [{title: name} | row.map("{:.3f}".format).to_dict() for name, row in table.iterrows()]
    return markdown(rows)


def judged(measure: str, value: float, limit: float) -> Row:
    return {"Measure": measure, "Value": f"{value:.3f}"} | verdict(value, limit)


def within(measure: str, value: float, low: float, high: float) -> Row:
    met = "yes" if low <= value <= high else MISSED
    return {"Measure": measure, "Value": f"{value:.3f}", "Target": f"{low} to {high}", "Met": met}


def each(chosen: dict[str, Problem], measure: Callable[[Problem], pd.Series]) -> pd.DataFrame:
    found = {}
    for name, problem in chosen.items():
        print(f"running {name}", file=sys.stderr)
        found[name] = measure(problem)
    return pd.DataFrame(found).T


def twelve(args: argparse.Namespace) -> dict[str, Problem]:
    every = real_spectra(args.data)
    return {name: every[name] for name in TWELVE if name in every}


def accuracy(args: argparse.Namespace) -> list[Row]:
    measure = partial(errors_of, splits=args.splits, seed=args.seed)
    main = each(twelve(args), partial(measure, with_peer=HAS_PEER))
    print(tabulate(main, "Spectra"), end="\n\n")
    means, of = geometric_mean(main), f"on {len(main)} spectra"
    return [
        judged(f"calibrate {of}", means["calibrate"], 0.81),
        judged(f"nonlinear {of}", means["nonlinear"], 0.71),
        judged("the worst of those", main[["calibrate", "nonlinear"]].max(axis=None), 1.08),
    ]


def others(args: argparse.Namespace) -> list[Row]:
    measure = partial(errors_of, splits=args.splits, seed=args.seed, with_peer=False)
    rest = {name: one for name, one in real_spectra(args.data).items() if name not in TWELVE}
    print(tabulate(each(rest, measure), "Other spectra"), end="\n\n")
    return []


def on_tables(args: argparse.Namespace) -> list[Row]:
    measure = partial(errors_of, splits=args.splits, seed=args.seed, with_peer=False)
    ratios = each(tables(args.data), measure)
    if ratios.empty:
        return []
    print(tabulate(ratios, "Tables"), end="\n\n")
    return [judged("calibrate on tables", geometric_mean(ratios["calibrate"]), 1)]


def honesty(args: argparse.Namespace) -> list[Row]:
    def measure(problem: Problem) -> pd.Series:
        found = []
        for train, test in halves(problem[1], args.splits, args.seed):
            fit, observed = calibrate(problem[0], train), test.iloc[:, 0]
            limits = fit.predict(test, interval="prediction")
            inside = observed.between(limits["lower"], limits["upper"]).mean()
            found.append([fit.cv.rmsep**2, np.mean((limits["fit"] - observed) ** 2), inside])
        reported, actual, coverage = np.mean(found, axis=0)
        return pd.Series(
            {"Reported over test RMSEP": (reported / actual) ** 0.5, "Covered": coverage}
        )

    table = each(twelve(args), measure)
    print(tabulate(table, "Spectra"), end="\n\n")
    return [
        within("reported over test RMSEP", geometric_mean(table.iloc[:, 0]), 0.9, 1.1),
        within("coverage of 95% intervals", table["Covered"].mean(), 0.93, 0.97),
    ]


def independent(rng: np.random.Generator, rows: int, true: int) -> pd.DataFrame:
    """500 predictors, of which some have slope 1, and noise of variance 1."""
    X = rng.normal(size=(rows, 500))
    y = X[:, rng.choice(500, true, replace=False)].sum(axis=1) + rng.normal(size=rows)
    return pd.DataFrame(X).add_prefix("x").assign(y=y)


def noise(args: argparse.Namespace) -> list[Row]:
    rng, found = np.random.default_rng(args.seed), []
    for seed in range(args.splits):
        unrelated = spectra.simulate(60, 300, seed=seed).assign(y=rng.normal(size=60))
        table = independent(rng, 60, 0)
        searched = contreg.pls("y ~ .", table, keep=COUNTS, progress=False)
        q2 = {
            "calibrate": calibrate("y ~ .", unrelated).cv.q2,
            "keep=50": contreg.pls("y ~ .", table, keep=50, progress=False).cv.chosen["q2"],
            "searched keep": searched.cv.chosen["q2"],
            "searched keep, nested": searched.nested_cv().q2,
        }
        found.append(q2)
    return [
        judged(f"Q² on noise, {name}", q2, 0.05) for name, q2 in pd.DataFrame(found).mean().items()
    ]


def sparse(args: argparse.Namespace) -> list[Row]:
    from sklearn.linear_model import LassoCV

    rng, found = np.random.default_rng(args.seed), []
    for _ in range(args.splits):
        frame = independent(rng, 1080, 5)
        train, test = frame[:80], frame[80:]
        fit = contreg.pls("y ~ .", train, keep=COUNTS, progress=False)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about its convergence at the smallest penalties
            lasso = LassoCV(cv=10).fit(train.drop(columns="y"), train["y"])
        limits = fit.predict(test, interval="prediction")
        errors = [limits["fit"] - test["y"], lasso.predict(test.drop(columns="y")) - test["y"]]
        inside = test["y"].between(limits["lower"], limits["upper"]).mean()
        found.append([*np.mean(np.square(errors), axis=1), fit.cv.chosen["rmsep"] ** 2, inside])
    ours, of_lasso, reported, coverage = np.mean(found, axis=0)
    return [
        judged("searched keep over lasso", np.sqrt(ours / of_lasso), 1.2),
        within("its reported over test RMSEP", np.sqrt(reported / ours), 0.9, 1.1),
        within("its coverage", coverage, 0.93, 0.97),
    ]


def speed(args: argparse.Namespace) -> list[Row]:
    def measure(problem: Problem) -> pd.Series:
        train = halves(problem[1], 1, args.seed)[0][0]
        fit = partial(calibrate, problem[0], train)
        times = {"Fit (s)": clock("fit", fit).seconds}
        times["Its error (s)"] = clock("cv", lambda made: made.cv, lambda: (fit(),)).seconds
        if HAS_PEER:
            times["AOM-Ridge (s)"] = clock("peer", partial(aom_ridge, train)).seconds
        return pd.Series(times)

    table = each(twelve(args), measure)
    print(tabulate(table, "Spectra"), end="\n\n")
    fit, error, *peer = geometric_mean(table)
    rows = [judged("time of the error over the fit's", error / fit, 10)]
    return rows + [judged("time over AOM-Ridge's", fit / seconds, 0.2) for seconds in peer]


def large(args: argparse.Namespace) -> list[Row]:
    rows = []
    for n, p in [(5000, 1000), (200, 20000)]:
        timing = profile(partial(calibrate, "y ~ .", spectra.simulate(n, p)))
        peak, data = megabytes(timing.peak_bytes or 0), megabytes(8 * n * p)
        size = f"{n:,} x {p:,}"
        rows.append({"Size": size, "Fit": duration(timing.seconds), "Peak": peak, "Data": data})
    print(markdown(rows), end="\n\n")
    return []


PARTS = {
    "accuracy": accuracy,
    "others": others,
    "tables": on_tables,
    "honesty": honesty,
    "noise": noise,
    "sparse": sparse,
    "speed": speed,
    "large": large,
}


def main() -> None:
    """Run the parts chosen on the command line."""
    parser = argparse.ArgumentParser(prog="python -m benchmarks.calibration", description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"some of {', '.join(PARTS)}; by default, all")
    parser.add_argument("--data", type=Path, help="a folder with the files that are not shipped")
    parser.add_argument("--splits", type=int, default=20, help="default: %(default)s")
    parser.add_argument("--seed", type=int, default=0, help="of the splits; default: %(default)s")
    args = parser.parse_args()
    if unknown := [name for name in args.parts if name not in PARTS]:
        parser.error(f"there is no part {unknown[0]}; they are {', '.join(PARTS)}")
    print(f"{machine()}\n{args.splits} splits, seed {args.seed}.\n")
    if not HAS_PEER:
        print("AOM-Ridge is left out: pip install nirs4all-methods==1.3.8\n")
    targets = [row for name in args.parts or PARTS for row in PARTS[name](args)]
    if targets:
        print(markdown(targets))


if __name__ == "__main__":
    main()
