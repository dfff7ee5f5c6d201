"""Time contreg beside ikpls, scikit-learn and R pls, and print Markdown tables.

Ratio is contreg's time over the other's, so lower is better. Difference is the largest gap
between the two answers, relative to the largest value. Peak is the most memory that contreg held
in arrays and Python objects at once. The exit status is 1 if any answers disagree.
"""

import argparse
import shutil
import sys
from collections.abc import Callable, Iterator
from functools import partial
from itertools import groupby
from pathlib import Path

import matplotlib

from benchmarks import cliffs, features, targets
from benchmarks.measure import DISAGREES, MISSED, Row, machine, markdown
from benchmarks.targets import label

TITLES = {
    "real": "Real and low-noise spectra, against ikpls's one PLS curve",
    "cliff": "A small change of input",
    "threads": "Default threads against one",
    "cv": "Cross-validation, against ikpls's one PLS curve",
    "scaled": "Cross-validation with scale=True",
    "fit": "One PLS fit",
    "ridge": "Ridge with 100 constants, leave-one-out",
    "bootstrap": "Bootstrap",
    "design": "Building the design",
    "default": "The default call",
    "summary": "The summary of a validated fit",
    "import": "Import",
    "memory": "The default call on large data: resident memory beyond the frame, and growth",
    "predict": "Predicting many rows",
    "rest": "Other calls with default grids: time and peak",
}

# Data, factors, folds, then the highest ratio to ikpls allowed for one curve and for 21 gammas.
CURVES = [
    ("gasoline", 10, "loo", 1 / 5, 5),
    ((500, 1000), 20, "loo", 1 / 10, 5),
    ((200, 20_000), 15, "loo", 1 / 30, 1),
    ((5000, 200), 20, "loo", 1 / 5, 10),
    ((500, 1000), 20, 10, 1 / 2, 5),
    ((200, 20_000), 15, 10, 1 / 3, 2),
    ((100_000, 200), 20, 10, 1 / 2, 2),
]
# The same for files that are not shipped. One curve must be twice as fast as ikpls's.
REAL = [("corn_m5", "loo", 1.5), ("wheat", "loo", 1.5), ("mash", "loo", 2.5), ("cassava", 10, 6)]
LOW_NOISE = (600, 1200, 0.002)
FITS = [((500, 1000), 20), ((200, 20_000), 15), ((100_000, 200), 20)]
# R refits for every row, which here would take longer than all the other jobs together.
TOO_SLOW_FOR_R = [(5000, 200)]


def jobs(with_r: bool, folder: Path | None) -> dict[str, Callable[[], Iterator[Row]]]:
    """Name every job as table/case, in the order of `TITLES`."""
    found = {}
    for name, folds, limit in REAL:
        if folder and (file := folder / f"{name}.csv").exists():
            found[f"real/{name}"] = partial(targets.curves, file, 20, folds, 1 / 2, limit)
    found["real/low-noise"] = partial(targets.curves, LOW_NOISE, 20, 10, 1 / 2, 20)
    found |= {f"cliff/{job.__name__}": partial(job, folder) for job in cliffs.CLIFFS}
    found["threads/calls"] = partial(cliffs.threads, folder)
    for data, ncomp, folds, *limits in CURVES:
        curves, case = partial(targets.curves, data, ncomp, folds), f"{label(data)}-{folds}"
        found[f"cv/{case}"] = partial(curves, *limits, with_r=with_r and data not in TOO_SLOW_FOR_R)
        found[f"scaled/{case}"] = partial(curves, 1 / 2 if folds == "loo" else 1, scale=True)
    for table, job, cases in [
        ("fit", targets.fixed_fit, FITS),
        ("ridge", targets.ridge, [((500, 1000),), ((5000, 200),)]),
        ("bootstrap", targets.bootstrap, [("gasoline",)]),
        ("design", targets.design, [((100, 20_000),)]),
        ("default", targets.default_call, [("hald", 0.1), ("gasoline", 0.5)]),
        ("summary", targets.summary, [("hald",), ("gasoline",), *(case[:1] for case in FITS)]),
        ("memory", targets.growth, [((1_000_000, 100), (100_000, 100))]),
        ("memory", targets.growth, [((500, 100_000), (500, 10_000))]),
        ("predict", features.predict_many, [((1_000_000, 100),)]),
        ("rest", features.feature, [(name,) for name in features.FEATURES]),
    ]:
        found |= {f"{table}/{label(case[0])}": partial(job, *case) for case in cases}
    found["import/contreg"] = targets.import_time
    return dict(sorted(found.items(), key=lambda item: list(TITLES).index(_table(item[0]))))


def main() -> int:
    """Run the jobs chosen on the command line."""
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument("words", nargs="*", help="run only jobs with one of these in their name")
    parser.add_argument("--data", type=Path, help="a folder with the files that are not shipped")
    parser.add_argument("--list", action="store_true", help="name the jobs, and run none")
    parser.add_argument("--no-r", action="store_true", help="leave out R even if it is installed")
    args = parser.parse_args()
    available = jobs(with_r=not args.no_r and shutil.which("Rscript") is not None, folder=args.data)
    for word in args.words:
        if not any(word in name for name in available):
            parser.error(f"no job has {word!r} in its name; --list shows them")
    chosen = [name for name in available if any(word in name for word in args.words or [""])]
    if args.list:
        print(*chosen, sep="\n")
        return 0

    matplotlib.use("agg")
    print(machine("ikpls", "scikit-learn"))
    cells = []
    for table, names in groupby(chosen, _table):
        rows = []
        for name in names:
            print(f"running {name}", file=sys.stderr)
            rows += available[name]()
        if rows:
            print(f"\n## {TITLES[table]}\n\n{markdown(rows)}", flush=True)
        cells += [cell for row in rows for cell in row.values()]
    disagreements = sum(DISAGREES in cell for cell in cells)
    print(f"\nTargets missed: {cells.count(MISSED)}. Answers that disagree: {disagreements}.")
    return int(disagreements > 0)


def _table(name: str) -> str:
    return name.split("/")[0]


if __name__ == "__main__":
    sys.exit(main())
