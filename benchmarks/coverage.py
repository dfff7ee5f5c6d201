"""How often the intervals cover, after gamma and ncomp were chosen by cross-validation.

Run ``python -m benchmarks.coverage``. Each trial draws new predictors, slopes and noise, makes the
default call, and scores its 95% intervals on new rows. The Monte Carlo errors are over trials.
"""

import argparse
from collections.abc import Iterator

import numpy as np
import pandas as pd

import contreg

LEVEL, TEST_ROWS = 0.95, 400
# Rows, predictors, and trials for each kind of noise. Few rows vary more, and need more trials.
SHAPES = [
    (20, 4, 200),
    (20, 100, 160),
    (20, 1000, 160),
    (50, 20, 80),
    (50, 200, 60),
    (100, 4, 60),
    (100, 1000, 24),
    (500, 20, 24),
    (500, 1000, 9),
]
NOISES = {
    "normal": lambda rng, size: rng.normal(size=size),
    "t5": lambda rng, size: rng.standard_t(5, size) * np.sqrt(3 / 5),
}
# The trials take turns at these. Principal component j has variance j ** -decay.
DECAYS, EXPLAINED = (0.0, 1.0, 2.0), (0.5, 0.9, 0.99, 0.8)


def draw(
    rng: np.random.Generator, rows: int, predictors: int, noise: str, decay: float, explained: float
) -> tuple[pd.DataFrame, np.ndarray]:
    """A frame whose noise has variance 1, and the true mean of each row."""
    spreads = np.arange(1, predictors + 1) ** (-decay / 2)
    slopes = rng.normal(size=predictors)
    slopes *= np.sqrt(explained / (1 - explained)) / np.linalg.norm(slopes * spreads)
    # The unscaled methods do not change under rotation, so the columns may be the components.
    X = rng.normal(size=(rows, predictors)) * spreads
    frame = pd.DataFrame(np.column_stack([X @ slopes + NOISES[noise](rng, rows), X]))
    return frame.set_axis(["y", *(f"x{j}" for j in range(predictors))], axis=1), X @ slopes


def trial(rng: np.random.Generator, n: int, p: int, noise: str, turn: int) -> dict[str, float]:
    """Coverages in per cent, and widths in noise standard deviations."""
    design = DECAYS[turn % len(DECAYS)], EXPLAINED[turn % len(EXPLAINED)]
    frame, means = draw(rng, n + TEST_ROWS, p, noise, *design)
    fit, test = contreg.cr("y ~ .", frame[:n], progress=False), frame[n:]
    found = {}
    for name, interval, method in [
        ("default", "prediction", "calibrated"),
        ("linear", "prediction", "linear"),
        ("jackknife+", "prediction", "jackknife+" if n <= 200 else "cv+"),
        ("mean, default", "confidence", "calibrated"),
        ("mean, linear", "confidence", "linear"),
    ]:
        limits = fit.predict(test, interval=interval, level=LEVEL, method=method)
        truth = test["y"] if interval == "prediction" else means[n:]
        found[name] = 100 * np.mean((limits["lower"] <= truth) & (truth <= limits["upper"]))
        found[f"{name} width"] = np.mean(limits["upper"] - limits["lower"])
    return found


def coverage_rows(seed: int, effort: float, rows: list[int] | None) -> Iterator[str]:
    yield (
        "| n | p | Noise | Trials | Default | Width | Jackknife+ | Width | Linear "
        "| Mean, default | Mean, linear |"
    )
    yield "|---" * 11 + "|"
    for n, p, trials in SHAPES:
        for kind, noise in enumerate(NOISES if rows is None or n in rows else ()):
            rng, count = np.random.default_rng([seed, n, p, kind]), max(2, round(effort * trials))
            table = pd.DataFrame([trial(rng, n, p, noise, turn) for turn in range(count)])
            mean, error = table.mean(), table.sem()
            cover = {name: f"{mean[name]:.1f} ± {error[name]:.1f}" for name in table}
            cells = [n, p, noise, count, cover["default"], f"{mean['default width']:.1f}"]
            cells += [cover["jackknife+"], f"{mean['jackknife+ width']:.1f}", cover["linear"]]
            cells += [cover["mean, default"], cover["mean, linear"]]
            yield "| " + " | ".join(map(str, cells)) + " |"


def permutation_rows(seed: int, effort: float) -> Iterator[str]:
    """On pure noise. With 19 shuffles, a p-value of 0.05 means that the data beat them all."""
    yield "| Method | n | p | Trials | Rejected at 5% |"
    yield "|---" * 5 + "|"
    for name, n, p, trials in [("pls", 20, 4, 2000), ("pls", 30, 100, 2000), ("cr", 20, 4, 600)]:
        rng, count = np.random.default_rng([seed, n, p]), max(2, round(effort * trials))
        frames = (draw(rng, n, p, "normal", 1.0, 0.0)[0] for _ in range(count))
        fits = (getattr(contreg, name)("y ~ .", frame, progress=False) for frame in frames)
        rejected = 100 * pd.Series([fit.permutation_test(19).pvalue <= 0.05 for fit in fits])
        yield f"| `{name}` | {n} | {p} | {count} | {rejected.mean():.1f} ± {rejected.sem():.1f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--permutation", action="store_true", help="check that test's level")
    parser.add_argument("--rows", type=int, nargs="+", help="only these n")
    parser.add_argument("--effort", type=float, default=1.0, help="multiply the numbers of trials")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    if args.permutation:
        lines = permutation_rows(args.seed, args.effort)
    else:
        lines = coverage_rows(args.seed, args.effort, args.rows)
    for line in lines:
        print(line, flush=True)


if __name__ == "__main__":
    main()
