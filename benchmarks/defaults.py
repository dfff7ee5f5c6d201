"""Measure how well the default cr(formula, data) predicts, beside tuned PLS, PCR and ridge.

Each data set is split at random many times, two thirds for training. The rivals search wide grids
for their cross-validated minimum, on the same folds as cr. A cell is the test RMSEP over all
splits and, in brackets, its ratio to that of the best rival on that data set.
"""

import argparse
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import contreg
from benchmarks import spectra
from benchmarks.measure import Row, machine, markdown, verdict

Problem = tuple[str, pd.DataFrame]

# Ridge constants as multiples of the largest eigenvalue; eta carries them to any data set.
MULTIPLES = np.geomspace(1e-14, 1e3, 171)
RIVALS = {
    "PLS": partial(contreg.pls, ncomp=range(101), select="min"),
    "PCR": partial(contreg.pcr, ncomp=range(201), select="min"),
    "ridge": partial(contreg.ridge, eta=MULTIPLES / (2 * MULTIPLES + 1), select="min"),
}
METHODS = {"cr": contreg.cr, "cr, min": partial(contreg.cr, select="min"), **RIVALS}
WORST_ALLOWED = 1.1


def shipped() -> dict[str, Problem]:
    """Pair each shipped data set with its usual formula."""
    problems = {}
    for name, formula in contreg.datasets.listing()["formula"].items():
        frame = contreg.datasets.load(name)
        # Tecator repeats some rows, and a copy in the training set would reward overfitting.
        problems[name] = (formula, frame[~frame.select_dtypes("number").duplicated()])
    return problems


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


def held_out_errors(formula: str, frame: pd.DataFrame, splits: int, seed: int) -> pd.Series:
    """Return each method's test RMSEP, pooled over the splits and the responses."""
    rng = np.random.default_rng(seed)
    squares = pd.Series(0.0, index=list(METHODS))
    for _ in range(splits):
        rows = np.split(rng.permutation(len(frame)), [round(2 * len(frame) / 3)])
        train, test = (frame.iloc[part] for part in rows)
        for name, method in METHODS.items():
            fit = method(formula, train, progress=False)
            squares[name] += np.mean(np.square(fit.evaluate(test).loc["rmsep"]))
    return np.sqrt(squares / splits)


def report(errors: pd.DataFrame) -> str:
    """Tabulate the errors (data sets by methods) and judge the default."""
    ratios = errors.div(errors[list(RIVALS)].min(axis=1), axis=0)
    means = np.exp(np.log(ratios).mean())
    rows: list[Row] = [
        {"Data": name}
        | {m: f"{errors.at[name, m]:.4g} ({ratios.at[name, m]:.3f})" for m in METHODS}
        | verdict(ratios.at[name, "cr"], WORST_ALLOWED)
        for name in errors.index
    ]
    best = means[list(RIVALS)].idxmin()
    rows.append(
        {"Data": "geometric mean"}
        | {method: f"({mean:.3f})" for method, mean in means.items()}
        | verdict(means["cr"], means[best])
    )
    return (
        f"{markdown(rows)}\n\nAs a geometric mean, the default's error is "
        f"{means['cr'] / means[best]:.3f} times that of the best single rival, {best}, and "
        f"{means['cr']:.3f} times that of the best rival picked afterwards for each data set."
    )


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
    parser.add_argument("--splits", type=int, default=20, help="default: %(default)s")
    parser.add_argument("--seed", type=int, default=0, help="of the splits; default: %(default)s")
    args = parser.parse_args()
    problems = shipped() | simulated()
    for file, formula in args.csv:
        # The response is part of the name, so that one file can serve several.
        name = f"{Path(file).stem}: {formula.split('~')[0].strip()}"
        problems[name] = (formula, pd.read_csv(file))
    chosen = [name for name in problems if any(word in name for word in args.words or [""])]
    if not chosen:
        parser.error(f"no data set matches; the names are {', '.join(problems)}")

    errors = {}
    for name in chosen:
        print(f"running {name}", file=sys.stderr)
        errors[name] = held_out_errors(*problems[name], args.splits, args.seed)
    print(f"{machine()}\n{args.splits} splits, seed {args.seed}.\n")
    print(report(pd.DataFrame(errors).T))


if __name__ == "__main__":
    main()
