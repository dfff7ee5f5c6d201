"""Measure what a calibration in routine use relies on: its check, its warning and `adjust`."""

import argparse
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import contreg
from benchmarks import problems, spectra
from benchmarks.calibration import OCTANE_WITH_ALCOHOL, halves, within
from benchmarks.measure import Row, clock, duration, machine, markdown, megabytes, profile
from benchmarks.problems import Problem

TRAINING, FEW = 56, 12
SHIPPED = ("gasoline", "hald", "linnerud", "longley", "oliveoil", "prostate", "tecator")
cr = partial(contreg.cr, progress=False)


def corn(args: argparse.Namespace) -> Iterator[tuple[str, pd.DataFrame, ...]]:
    """A formula, training rows of instrument m5, and the other rows on m5 and on mp5."""
    formula, first = problems.read(args.data, "corn_m5", "protein")
    second = problems.read(args.data, "corn_mp5", "protein")[1]
    rng = np.random.default_rng(args.seed)
    for _ in range(args.splits):
        train, rest = np.split(rng.permutation(len(first)), [TRAINING])
        yield formula, first.iloc[train], first.iloc[rest], second.iloc[rest]


def flagged(model: contreg.Result | contreg.SavedModel, rows: pd.DataFrame, level: float) -> float:
    return model.diagnostics(rows, level)["outlier"].mean()


def warns(model: contreg.Result | contreg.SavedModel, rows: pd.DataFrame) -> bool:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model.predict(rows)
    return bool(caught)


def instruments(args: argparse.Namespace) -> list[Row]:
    found = []
    for formula, train, same, other in corn(args):
        fit = cr(formula, train)
        with TemporaryDirectory() as folder:
            fit.save(Path(folder, "corn"))
            models = {"fit": fit, "loaded": contreg.load(Path(folder, "corn"))}
        found.append(
            {
                (f"{name}, {rows} {given}", rows): flagged(model, frame[columns], 0.99)
                for name, model in models.items()
                for rows, frame in [("mp5", other), ("m5", same)]
                for given, columns in [("spectra", same.columns[1:]), ("and protein", same.columns)]
            }
        )
    return [
        within(f"Flagged at 0.99: {name}", share, *((0.95, 1) if rows == "mp5" else (0, 0.05)))
        for (name, rows), share in pd.DataFrame(found).mean().items()
    ]


def references(args: argparse.Namespace) -> list[Row]:
    """The RMSEP is the cross-validated one of the fit to the right values."""
    rng, found = np.random.default_rng(args.seed), []
    for formula, train, same, _ in corn(args):
        fit = cr(formula, train)
        step = 6 * fit.cv.chosen["rmsep"] * rng.choice([-1, 1])
        train, same = train.copy(), same[:1].copy()
        train.iloc[0, 0] += step
        same.iloc[0, 0] += step
        tables = {
            "training": partial(cr(formula, train).diagnostics, None),
            "new": partial(fit.diagnostics, same),
        }
        found.append(
            {
                f"A {name} row moved by 6 RMSEP, at {level}": table(level)["outlier"].iloc[0]
                for name, table in tables.items()
                for level in (0.95, 0.99)
            }
        )
    return [within(name, share, 0.95, 1) for name, share in pd.DataFrame(found).mean().items()]


def ordinary_data(args: argparse.Namespace) -> dict[str, Problem]:
    """One response of each file, without the rows that are known to be wrong."""
    shipped = problems.shipped()
    every = {name: shipped[name] for name in SHIPPED} | problems.of_r()
    for name in problems.FILES if args.data else ():
        every[name] = problems.read(args.data, name)
    if args.data:
        is_wrong = pd.read_csv(args.data / "cookie.csv")["outlier"].astype(bool)
        for name, rows in [("octane", OCTANE_WITH_ALCOHOL), ("cookie", is_wrong.index[is_wrong])]:
            every[name] = every[name][0], every[name][1].drop(index=rows)
    rng = np.random.default_rng(args.seed)
    draws = {"normal": rng.normal, "lognormal": rng.lognormal, "t3": partial(rng.standard_t, 3)}
    for name, draw in draws.items():
        X = draw(size=(300, 8))
        y = X.sum(axis=1) + rng.normal(size=300)
        every[f"simulated {name}"] = "y ~ .", pd.DataFrame(X).add_prefix("x").assign(y=y)
    return every


def ordinary(args: argparse.Namespace) -> list[Row]:
    """False alarms on a random third of each data set, and warnings after training on few rows."""
    table = {}
    for name, (formula, frame) in ordinary_data(args).items():
        found, frame = [], problems.without_repeats(frame)
        for train, test in halves(frame, args.splits, args.seed):
            fit = contreg.ridge(formula, train, progress=False)
            try:
                alone = test[fit.analysis.design.right.columns]
                shares = [flagged(fit, rows, at) for at in (0.95, 0.99) for rows in (alone, test)]
                found.append([*100 * np.array(shares), warns(fit, test), False])
                found[-1][-1] = warns(fit.update(data=train[:FEW]), frame)
            except ValueError as error:
                if "level" not in str(error):  # one that the training rows lack
                    raise
        table[name] = [*np.mean(found, axis=0)[:4], *np.sum(found, axis=0)[4:]]
    columns = ["5%: x", "5%: x and y", "1%: x", "1%: x and y", "Warnings", f"From {FEW} rows"]
    shares = pd.DataFrame(table, columns).T
    shares.loc["mean"] = shares.mean()
    rows = [{"Data": name, **row.map("{:.1f}".format)} for name, row in shares.iterrows()]
    print(markdown(rows), end="\n\n")
    return [within("Calls that warned of ordinary rows", shares[:-1]["Warnings"].sum(), 0, 0)]


def adjusted(args: argparse.Namespace) -> list[Row]:
    found: dict[str, list] = {}
    for formula, train, same, other in corn(args):
        fit = contreg.pls(formula, train, progress=False)
        for count, slope in [(3, False), (5, False), (10, False), (10, True)]:
            model, test = fit.adjust(other[:count], slope=slope), other[count:]
            limits, spiked = model.predict(test, interval="prediction"), test.copy()
            spiked.iloc[:, 300:303] += 0.05
            found.setdefault(f"{count}{', with slope' if slope else ''}", []).append(
                {
                    "RMSEP before": fit.evaluate(test)["rmsep"],
                    "After": model.evaluate(test)["rmsep"],
                    "95% cover": test["protein"].between(limits["lower"], limits["upper"]).mean(),
                    "Flagged at 0.99": flagged(model, test, 0.99),
                    "With a spike": flagged(model, spiked.iloc[:, 1:], 0.99),
                    "From m5": flagged(model, same.iloc[count:, 1:], 0.99),
                }
            )
    rows = [
        {"Samples": name, **pd.DataFrame(figures).mean().map("{:.3f}".format)}
        for name, figures in found.items()
    ]
    print(markdown(rows), end="\n\n")
    return []


def speed(args: argparse.Namespace) -> list[Row]:
    rows = []
    for n, p, m in [(60, 400, 1), (200, 20000, 10), (5000, 500, 50_000), (100_000, 20, 1_000_000)]:
        fresh = partial(
            lambda train: (contreg.pls("y ~ .", train, ncomp=5),), spectra.simulate(n, p)
        )
        new, (fit,) = spectra.simulate(m, p), fresh()
        again = profile(partial(fit.predict, new))
        first = clock("first", lambda fit, new=new: fit.predict(new), fresh)
        check = clock("check", lambda fit: fit.analysis.check, fresh)
        rows.append(
            {
                "Training": f"{n:,} x {p:,}",
                "New rows": f"{m:,}",
                "Fit": duration(clock("fit", fresh).seconds),
                "First predict": duration(first.seconds),
                "Later ones": duration(again.seconds),
                "Their peak": megabytes(again.peak_bytes or 0),
                "Making the check": duration(check.seconds),
            }
        )
    print(markdown(rows), end="\n\n")
    return []


PARTS: dict[str, Callable[[argparse.Namespace], list[Row]]] = {
    part.__name__: part for part in (instruments, references, ordinary, adjusted, speed)
}
NEED_CORN = ("instruments", "references", "adjusted")


def main() -> None:
    """Run the parts chosen on the command line."""
    parser = argparse.ArgumentParser(prog="python -m benchmarks.routine", description=__doc__)
    parser.add_argument("parts", nargs="*", choices=[[], *PARTS], help="by default, all")
    parser.add_argument("--data", type=Path, help="a folder with the files that are not shipped")
    parser.add_argument("--splits", type=int, default=20, help="default: %(default)s")
    parser.add_argument("--seed", type=int, default=0, help="of the splits; default: %(default)s")
    args = parser.parse_args()
    print(f"{machine()}\n{args.splits} splits, seed {args.seed}.\n")
    rows = []
    for name in args.parts or PARTS:
        if name in NEED_CORN and not args.data:
            print(f"{name} is left out: it needs the corn files in --data.\n")
        else:
            rows += PARTS[name](args)
    if rows:
        print(markdown(rows))


if __name__ == "__main__":
    main()
