"""A small change of input, or of the number of threads, should not cost many times more."""

import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import contreg
from benchmarks import problems, spectra
from benchmarks.measure import Row, Timing, clock, profile, versus


def _call(method: Callable, formula: str, frame: pd.DataFrame, **options: Any) -> Callable:
    return lambda: method(formula, frame, progress=False, **options).params


def _against(work: str, changed: Callable, name: str, plain: Callable, limit: float) -> Row:
    return versus(work, profile(changed), replace(clock(name, plain), answer=None), limit)


def _within(work: str, call: Callable, seconds: float) -> Row:
    return versus(work, profile(call), Timing("time allowed", seconds), 1)


def _with_responses(rows: int, channels: int, count: int) -> tuple[str, pd.DataFrame]:
    return "cbind(cols('y*')) ~ .", spectra.simulate(rows, channels, responses=count)


def responses(folder: Path | None) -> Iterator[Row]:
    yield _within(
        "pls, 60x30, 400 responses", _call(contreg.pls, *_with_responses(60, 30, 400)), 0.5
    )
    for shape in (60, 30), (60, 400):
        five, one = (_call(contreg.cr, *_with_responses(*shape, count)) for count in (5, 1))
        yield _against("cr, {}x{}, 5 responses".format(*shape), five, "1 response", one, 8)
    yield _within("cr, 60x30, 200 responses", _call(contreg.cr, *_with_responses(60, 30, 200)), 10)
    many = _with_responses(200, 100, 50)
    yield _within("bse of PLS(10), 200x100, 50 responses", lambda: contreg.pls(*many, 10).bse, 2)


def units(folder: Path | None) -> Iterator[Row]:
    calls = {"": {}, ", 20 factors": {"ncomp": range(21)}, ", scale=False": {"scale": False}}
    for shape, cv, decades in [((20_000, 200), "auto", 2), ((1000, 100), "loo", 3)]:
        alike = spectra.simulate(*shape)
        mixed = alike * np.append(
            1, np.random.default_rng(0).permutation(np.logspace(-decades, decades, shape[1]))
        )
        for name, options in calls.items():
            # Under these names the columns would be a spectrum, and never scaled.
            changed, plain = (
                _call(
                    contreg.pls,
                    "y ~ .",
                    frame.rename(columns=lambda c: c.replace("nm", "x")),
                    cv=cv,
                    **options,
                )
                for frame in (mixed, alike)
            )
            work = f"pls, {shape[0]}x{shape[1]}, cv={cv}{name}: units over 10^±{decades}"
            yield _against(work, changed, "like units", plain, 3)


def scatter(folder: Path | None) -> Iterator[Row]:
    if folder is not None:
        frame = problems.read(folder, "cassava")[1][:200]
        msc, snv = (_call(contreg.cr, f"tbc ~ {term}(.)", frame) for term in ("msc", "snv"))
        yield _against("cr with msc, cassava's first 200 rows", msc, "snv", snv, 5)


def saving(folder: Path | None) -> Iterator[Row]:
    frame = spectra.simulate(3000, 3000)
    fitting = clock("the fit", _call(contreg.pls, "y ~ .", frame))

    def fitted() -> tuple[contreg.Result]:
        fit = contreg.pls("y ~ .", frame, progress=False)
        return (fit,) if len(fit.params) else ()

    with tempfile.TemporaryDirectory() as scratch:
        timing = profile(lambda fit: fit.save(Path(scratch, "model")), fitted)
    yield versus("save after pls, 3000x3000", timing, replace(fitting, answer=None), 5)


def labels(folder: Path | None) -> Iterator[Row]:
    frame, codes = spectra.simulate(40_000, 10), np.arange(40_000) // 2
    given = _call(contreg.pls, "y ~ .", frame, cv=codes, groups=codes)
    grouped = _call(contreg.pls, "y ~ .", frame, cv="loo", groups=codes)
    yield _against("20,000 fold labels beside groups", given, "the groups alone", grouped, 1.5)

    def intervals(rows: int) -> pd.DataFrame:
        fit = contreg.pls("y ~ .", frame[:rows], 5, progress=False)
        return fit.predict(interval="prediction", method="cv+")

    # From 4,000 rows to 16,000, n log n grows 4.7-fold.
    yield _against(
        "cv+ on 16,000 rows", partial(intervals, 16_000), "4,000", partial(intervals, 4000), 4.7
    )


CLIFFS = [responses, units, scatter, saving, labels]


def threads(folder: Path | None) -> Iterator[Row]:
    gasoline, tecator = map(contreg.datasets.load, ["gasoline", "tecator"])
    calls = {
        "hald, cr": _call(contreg.cr, "y ~ .", contreg.datasets.load("hald")),
        "gasoline, cr": _call(contreg.cr, "octane ~ .", gasoline),
        "gasoline, pls": _call(contreg.pls, "octane ~ .", gasoline),
        "tecator, cr": _call(contreg.cr, "fat ~ cols('ch*')", tecator),
        "tecator, ridge": _call(contreg.ridge, "fat ~ cols('ch*')", tecator),
        "2000x300, cr": _call(contreg.cr, "y ~ .", spectra.simulate(2000, 300)),
    }
    if folder is not None:
        calls |= {
            "wheat, cr, scale=True": _call(contreg.cr, *problems.read(folder, "wheat"), scale=True),
            "mash, pls with msc": _call(
                contreg.pls, "Glucose ~ msc(.)", problems.read(folder, "mash")[1]
            ),
            "cassava, cr": _call(contreg.cr, *problems.read(folder, "cassava")),
            "pac, cr": _call(contreg.cr, *problems.read(folder, "pac")),
        }
    for name, call in calls.items():
        yield versus(name, *_in_turns(call), 1.15)


def _in_turns(call: Callable) -> list[Timing]:
    """Default threads, then one. They take turns, since a machine's speed drifts by over 15%."""
    ours, alone = [], []
    for _ in range(4):
        with threadpool_limits(1):
            alone.append(clock("one thread", lambda: call().to_numpy()))
        ours.append(clock("contreg", lambda: call().to_numpy()))
    return [min(timings, key=lambda timing: timing.seconds) for timings in (ours, alone)]
