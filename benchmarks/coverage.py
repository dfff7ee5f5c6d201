"""How often the default 95% intervals cover, after the default search.

Run ``python -m benchmarks.coverage``. Each trial draws new predictors, slopes and noise, makes the
default call, and scores its intervals on the true slopes and on new rows.
"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

import contreg
from benchmarks.measure import MISSED, Row, markdown

TEST_ROWS = 400
# The trials take turns at these. Principal component j has variance j ** -decay.
DECAYS, EXPLAINED = (0.0, 1.0, 2.0), (0.5, 0.9, 0.99, 0.8)


@dataclass(frozen=True)
class Case:
    """A kind of data: plain, or with t5 noise, mixed units, groups or weights."""

    n: int
    p: int
    kind: str
    trials: int  # Few rows vary more, and need more.


CASES = [
    Case(13, 4, "Hald", 1000),
    *(Case(20, 4, kind, 1000) for kind in ("plain", "t5", "mixed units")),
    *(Case(50, 20, kind, 600) for kind in ("plain", "mixed units", "weights")),
    *(Case(100, 4, kind, 600) for kind in ("groups", "weights")),
    Case(120, 20, "groups", 600),
    Case(500, 20, "plain", 600),
    *(Case(20, 100, kind, 240) for kind in ("plain", "t5")),
    Case(20, 1000, "plain", 240),
    *(Case(50, 200, kind, 120) for kind in ("plain", "mixed units", "weights")),
    Case(100, 200, "groups", 120),
    Case(100, 1000, "plain", 48),
    Case(500, 1000, "plain", 12),
]


@dataclass(frozen=True)
class Draw:
    """Training and test rows, whose noise has variance 1 on average, and the truth."""

    frame: pd.DataFrame
    slopes: np.ndarray
    means: np.ndarray
    options: dict[str, str]


def draw(rng: np.random.Generator, case: Case, decay: float, explained: float) -> Draw:
    rows, p = case.n + TEST_ROWS, case.p
    if case.kind == "Hald":
        return _from_hald(rng)
    spreads = np.arange(1, p + 1) ** (-decay / 2)
    slopes = rng.normal(size=p)
    slopes *= np.sqrt(explained / (1 - explained)) / np.linalg.norm(slopes * spreads)
    components, noise, extra = rng.normal(size=(rows, p)), rng.normal(size=rows), {}
    if case.kind == "t5":
        noise = rng.standard_t(5, rows) * np.sqrt(3 / 5)
    elif case.kind == "weights":
        variances = rng.lognormal(0, 1, rows) / np.exp(0.5)
        noise, extra = noise * np.sqrt(variances), {"weights": 0.01 / variances}
    elif case.kind == "groups":  # of five, which share half of their predictors and of their noise
        labels = np.arange(rows) // 5
        components = (components + rng.normal(size=(rows, p))[labels]) / np.sqrt(2)
        noise, extra = (noise + rng.normal(size=rows)[labels]) / np.sqrt(2), {"groups": labels}
    turn = np.linalg.qr(rng.normal(size=(p, p))).Q
    units = 10 ** rng.uniform(-3, 3, p) if case.kind == "mixed units" else np.ones(p)
    X, slopes = components * spreads @ turn * units, slopes @ turn / units
    frame = pd.DataFrame(X).add_prefix("x").assign(y=X @ slopes + noise, **extra)
    return Draw(frame, slopes, X @ slopes, {name: name for name in extra})


def _from_hald(rng: np.random.Generator) -> Draw:
    """Its own rows, again and again, with the truth and the noise of its least squares fit."""
    hald = contreg.datasets.load("hald")
    fit, frame = contreg.cr("y ~ .", hald, gamma=0), pd.concat([hald] * 31, ignore_index=True)
    means = fit.predict(frame).to_numpy() / fit.sigma
    frame["y"] = means + rng.normal(size=len(frame))
    return Draw(frame, fit.params.to_numpy()[1:] / fit.sigma, means, {})


def trial(rng: np.random.Generator, case: Case, turn: int) -> dict[str, np.ndarray]:
    """Whether each interval covers, and its width."""
    drawn = draw(rng, case, DECAYS[turn % len(DECAYS)], EXPLAINED[turn % len(EXPLAINED)])
    train, test = drawn.frame[: case.n], drawn.frame[case.n :]
    fit = contreg.cr("y ~ .", train, progress=False, **drawn.options)
    deviations = train.filter(like="x").std().to_numpy()
    found = {}
    for name, limits, truth, unit in [
        ("slopes", fit.conf_int()[1:], drawn.slopes, deviations),
        ("means", fit.predict(test, interval="confidence"), drawn.means[case.n :], 1),
        ("predictions", fit.predict(test, interval="prediction"), test["y"].to_numpy(), 1),
    ]:
        lower, upper = limits["lower"].to_numpy(), limits["upper"].to_numpy()
        found[name] = 100.0 * ((lower <= truth) & (truth <= upper))
        found[f"{name} width"] = (upper - lower) * unit
    return found


def _judged(value: float, low: float, high: float = 100) -> str:
    return f"{value:.1f}" if low <= round(value, 1) <= high else f"{value:.1f} {MISSED}"


def coverage_rows(seed: int, effort: float, words: list[str]) -> Iterator[Row]:
    for number, case in enumerate(CASES):
        if not all(word in f"{case.n}x{case.p} {case.kind}" for word in words):
            continue
        rng, count = np.random.default_rng([seed, number]), max(2, round(effort * case.trials))
        trials = [trial(rng, case, turn) for turn in range(count)]
        found = {name: np.array([one[name] for one in trials]) for name in trials[0]}
        estimable = case.p < case.n - 1
        yield {
            "n × p": f"{case.n} × {case.p}",
            "Data": case.kind,
            "Trials": str(count),
            "Slopes": _judged(found["slopes"].mean(), 92 if estimable else 90),
            "Worst slope": _judged(found["slopes"].mean(axis=0).min(), 92) if estimable else "",
            "Slopes' width": f"{np.median(found['slopes width']):.1f}",
            "Means": _judged(found["means"].mean(), 92),
            "Means' width": f"{np.median(found['means width']):.1f}",
            "Predictions": _judged(found["predictions"].mean(), 93, 97),
            "Predictions' width": f"{np.median(found['predictions width']):.1f}",
        }


def group_test_rows(seed: int, effort: float) -> Iterator[Row]:
    """The t test of a predictor that has no effect, and one value in each group."""
    for groups, sizes in [
        (6, (10, 10)),
        (10, (10, 10)),
        (10, (2, 30)),
        (20, (5, 5)),
        (50, (1, 12)),
    ]:
        rng, count = np.random.default_rng([seed, groups, *sizes]), max(2, round(effort * 1000))
        rejected = []
        for _ in range(count):
            labels = np.repeat(np.arange(groups), rng.integers(*sizes, groups, endpoint=True))
            z, shared = rng.normal(size=(2, groups))[:, labels]
            x, noise = rng.normal(size=(2, len(labels)))
            data = {"y": x + shared + noise, "x": x, "z": z}
            rejected.append(contreg.cr("y ~ .", data, gamma=0, groups=labels).pvalues["z"] <= 0.05)
        size = " to ".join(map(str, dict.fromkeys(sizes)))
        rate = _judged(100 * np.mean(rejected), 3, 8)
        yield {
            "Groups": str(groups),
            "Rows in each": size,
            "Trials": str(count),
            "Rejected at 5%": rate,
        }


def permutation_rows(seed: int, effort: float) -> Iterator[Row]:
    """On pure noise. With 19 shuffles, a p-value of 0.05 means that the data beat them all."""
    for name, n, p, trials in [("pls", 20, 4, 2000), ("pls", 30, 100, 2000), ("cr", 20, 4, 600)]:
        rng, count = np.random.default_rng([seed, n, p]), max(2, round(effort * trials))
        frames = (draw(rng, Case(n, p, "plain", 0), 1.0, 0.0).frame[:n] for _ in range(count))
        fits = (getattr(contreg, name)("y ~ .", frame, progress=False) for frame in frames)
        rejected = 100 * pd.Series([fit.permutation_test(19).pvalue <= 0.05 for fit in fits])
        row = {"Method": f"`{name}`", "n × p": f"{n} × {p}", "Trials": str(count)}
        yield row | {"Rejected at 5%": f"{rejected.mean():.1f} ± {rejected.sem():.1f}"}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.coverage", description=__doc__)
    parser.add_argument(
        "words", nargs="*", help="only cases with all of these, such as 50x20 groups"
    )
    parser.add_argument("--permutation", action="store_true", help="check that test's level")
    parser.add_argument("--effort", type=float, default=1.0, help="multiply the numbers of trials")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    if args.permutation:
        print(markdown(permutation_rows(args.seed, args.effort)))
        return
    print(markdown(coverage_rows(args.seed, args.effort, args.words)), flush=True)
    if args.words in ([], ["groups"]):
        print(f"\n{markdown(group_test_rows(args.seed, args.effort))}")


if __name__ == "__main__":
    main()
