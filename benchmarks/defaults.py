"""Measure how well the default calls predict, beside ridge at its cross-validated minimum.

Each data set is split at random many times, two thirds for training. Ridge searches a wide, fine
grid on the same folds, and scales as the other calls do. A ratio is of test RMSEPs over all splits.
"""

import argparse
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import contreg
from benchmarks import problems, spectra
from benchmarks.measure import Row, machine, markdown, verdict
from benchmarks.problems import Problem

# Ridge constants as multiples of the largest eigenvalue; eta carries them to any data set.
MULTIPLES = np.geomspace(1e-14, 1e3, 171)
ETAS = MULTIPLES / (2 * MULTIPLES + 1)
METHODS = {
    "cr": contreg.cr,
    "pls": contreg.pls,
    "pcr": contreg.pcr,
    "ridge, unscaled": partial(contreg.ridge, eta=ETAS, scale=False),
}
MEAN_ALLOWED, WORST_ALLOWED = {"cr": 1.015, "pls": 1.045}, 1.1


def simulated() -> dict[str, Problem]:
    """Make problems that favour different parts of the continuum."""
    rng = np.random.default_rng(0)
    order = np.arange(1, 41)

    def linear(spreads: np.ndarray, effects: np.ndarray, noise: float) -> pd.DataFrame:
        """Give the principal components these spreads, and these effects per unit of spread."""
        components = rng.normal(size=(120, len(spreads)))
        rotation = np.linalg.qr(rng.normal(size=(len(spreads),) * 2)).Q
        y = components @ effects / np.linalg.norm(effects) + rng.normal(0, noise, 120)
        return pd.DataFrame(components * spreads @ rotation).add_prefix("x").assign(y=y)

    frames = {
        "spectra": spectra.simulate(120, 300),
        "noisy-spectra": spectra.simulate(60, 300, noise=0.2, seed=1),
        "leading-components": linear(1 / order, 1.0 * (order <= 3), 0.5),
        "minor-components": linear(1 / order, 1.0 * (order % 10 == 0), 0.3),
        "random-slopes": linear(1 / order, rng.normal(size=40) / order, 0.3),
        "uncorrelated": linear(np.ones(40), rng.normal(size=40), 0.5),
        "weak-signal": linear(order**-0.5, rng.normal(size=40) / order, 2.0),
    }
    return {f"sim-{name}": ("y ~ .", frame) for name, frame in frames.items()}


def tuned_ridge(formula: str, train: pd.DataFrame) -> contreg.Result:
    """The default call decides on the scaling, which `at` keeps for the finer grid."""
    return contreg.ridge(formula, train, progress=False).at(eta=ETAS)


def held_out_errors(formula: str, frame: pd.DataFrame, splits: int, seed: int) -> pd.Series:
    """Return each method's test RMSEP, pooled over the splits and the responses."""
    rng, frame = np.random.default_rng(seed), problems.without_repeats(frame)
    squares = pd.Series(0.0, index=["ridge", *METHODS])
    for _ in range(splits):
        rows = np.split(rng.permutation(len(frame)), [round(2 * len(frame) / 3)])
        train, test = (frame.iloc[part] for part in rows)
        fits = {name: method(formula, train, progress=False) for name, method in METHODS.items()}
        for name, fit in (fits | {"ridge": tuned_ridge(formula, train)}).items():
            squares[name] += np.mean(np.square(fit.evaluate(test).loc["rmsep"]))
    return np.sqrt(squares / splits)


def report(errors: pd.DataFrame) -> str:
    """Tabulate the errors (data sets by methods) and judge the defaults."""
    ratios = errors[list(METHODS)].div(errors["ridge"], axis=0)
    means = np.exp(np.log(ratios).mean())
    rows: list[Row] = [
        {"Data": name, "Tuned ridge's RMSEP": f"{errors.at[name, 'ridge']:.4g}"}
        | {method: f"{ratios.at[name, method]:.3f}" for method in METHODS}
        for name in errors.index
    ]
    rows.append({"Data": "geometric mean"} | {name: f"{mean:.3f}" for name, mean in means.items()})
    targets = [
        {"Measure": f"{name}, geometric mean", "Ratio": f"{means[name]:.3f}"}
        | verdict(means[name], limit)
        for name, limit in MEAN_ALLOWED.items()
    ]
    worst = ratios["cr"].max()
    row = {"Measure": f"cr, worst ({ratios['cr'].idxmax()})", "Ratio": f"{worst:.3f}"}
    return f"{markdown(rows)}\n\n{markdown([*targets, row | verdict(worst, WORST_ALLOWED)])}"


def main() -> None:
    """Run the data sets chosen on the command line."""
    parser = argparse.ArgumentParser(prog="python -m benchmarks.defaults", description=__doc__)
    parser.add_argument("words", nargs="*", help="run only data with one of these in its name")
    parser.add_argument(
        "--csv",
        nargs=2,
        action="append",
        default=[],
        metavar=("FILE", "FORMULA"),
        help="add a data set; may be repeated",
    )
    parser.add_argument("--data", type=Path, help="a folder with the files that are not shipped")
    parser.add_argument("--splits", type=int, default=20, help="default: %(default)s")
    parser.add_argument("--seed", type=int, default=0, help="of the splits; default: %(default)s")
    args = parser.parse_args()
    every = problems.shipped() | problems.from_files(args.data) | problems.of_r() | simulated()
    for file, formula in args.csv:
        # The response is part of the name, so that one file can serve several.
        name = f"{Path(file).stem}: {formula.split('~')[0].strip()}"
        every[name] = (formula, pd.read_csv(file))
    chosen = [name for name in every if any(word in name for word in args.words or [""])]
    if not chosen:
        parser.error(f"no data set matches; the names are {', '.join(every)}")

    errors = {}
    for name in chosen:
        print(f"running {name}", file=sys.stderr)
        errors[name] = held_out_errors(*every[name], args.splits, args.seed)
    print(f"{machine()}\n{args.splits} splits, seed {args.seed}.\n")
    print(report(pd.DataFrame(errors).T))


if __name__ == "__main__":
    main()
