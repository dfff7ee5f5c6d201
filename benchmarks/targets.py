"""The work that has a speed or memory target. Each function yields the rows of one job.

contreg always starts from a formula and a frame, as its users do, and pays for building the
design; the peers start from arrays.
"""

import compileall
import io
import multiprocessing
import resource
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import contreg
from benchmarks import peers, problems, spectra
from benchmarks.measure import Row, Timing, clock, duration, megabytes, profile, verdict, versus
from contreg.formula import model_frame

# The name of a shipped data set, the path of a real file, or the rows, channels and perhaps noise
# of simulated spectra.
Data = str | Path | tuple[int, int] | tuple[int, int, float]

ALPHAS = np.linspace(0, 1, 21)
GAMMAS = np.append(ALPHAS[:-1] / (1 - ALPHAS[:-1]), np.inf)


def label(data: Data) -> str:
    """Name a data set in a table or on the command line."""
    if not isinstance(data, tuple):
        return Path(data).stem
    return "{}x{}".format(*data) + "".join(f", noise {noise}" for noise in data[2:])


def curves(
    data: Data,
    ncomp: int,
    folds: int | str,
    pls_limit: float,
    surface_limit: float | None = None,
    *,
    scale: bool = False,
    with_r: bool = False,
) -> Iterator[Row]:
    """Cross-validate one PLS curve and, if it has a limit, a surface of 21 gammas."""
    formula, frame = _problem(data)
    X, y = _arrays(frame)
    labels = np.arange(len(y)) if folds == "loo" else np.arange(len(y)) % int(folds)
    cv, scheme = ("loo", "leave-one-out") if folds == "loo" else (labels, f"{folds} folds")
    settings = {"ncomp": range(ncomp + 1), "cv": cv, "scale": scale, "progress": False}
    work = f"{label(data)}, {ncomp} factors, {scheme}"

    def pls_row(fit: Any) -> np.ndarray:
        return fit.cv.rmsep.loc[1.0].to_numpy()[1:]

    curve = profile(lambda: pls_row(contreg.pls(formula, frame, **settings)))
    ikpls = peers.ikpls_curve(X, y, ncomp, labels, scale)
    yield versus(f"{work}: PLS", curve, ikpls, pls_limit)
    if with_r:
        yield versus(f"{work}: PLS", curve, peers.r_curve(X, y, ncomp, labels))
    if surface_limit is not None:
        surface = profile(lambda: pls_row(contreg.cr(formula, frame, gamma=GAMMAS, **settings)))
        yield versus(f"{work}: 21 gammas", surface, ikpls, surface_limit)


def fixed_fit(data: Data, ncomp: int) -> Iterator[Row]:
    """Fit one PLS model with nothing to choose."""
    formula, frame = _problem(data)
    X, y = _arrays(frame)
    ours = profile(lambda: contreg.pls(formula, frame, ncomp).params.to_numpy()[1:])
    work = f"{label(data)}, {ncomp} factors"
    yield versus(work, ours, peers.sklearn_fit(X, y, ncomp), 1 / 2)
    yield versus(work, ours, peers.ikpls_fit(X, y, ncomp))


def ridge(data: Data) -> Iterator[Row]:
    """Choose among 100 ridge constants by leave-one-out."""
    formula, frame = _problem(data)
    deltas = np.geomspace(1e-4, 1e4, 100)
    ours = profile(
        lambda: contreg.ridge(formula, frame, deltas, cv="loo", progress=False).cv.msep[1].min()
    )
    yield versus(label(data), ours, peers.sklearn_ridge(*_arrays(frame), deltas), 1)


def bootstrap(data: Data, ncomp: int = 5, resamples: int = 1000) -> Iterator[Row]:
    """Get the standard errors of PLS slopes by the bootstrap."""
    formula, frame = _problem(data)

    def errors() -> np.ndarray:
        fit = contreg.pls(formula, frame, ncomp, progress=False)
        return np.sqrt(np.diag(fit.cov_params(method="bootstrap", resamples=resamples)))[1:]

    peer = peers.ikpls_bootstrap(*_arrays(frame), ncomp, resamples)
    work = f"{label(data)}, {ncomp} factors, {resamples} resamples"
    yield versus(work, profile(errors), peer, 1 / 2)


def design(data: Data) -> Iterator[Row]:
    """Turn a formula and a wide frame into matrices."""
    formula, frame = _problem(data)
    from_csv = pd.read_csv(io.StringIO(frame.round(4).to_csv(index=False)))
    for origin, source in [("one block", frame), ("from read_csv", from_csv)]:
        ours = profile(lambda source=source: model_frame(formula, source, env={}))
        allowed = Timing("2 × to_numpy + 30 ms", 2 * clock("", source.to_numpy).seconds + 0.03)
        yield versus(f"{label(data)}, {origin}", ours, allowed, 1)


def default_call(data: Data, seconds: float) -> Iterator[Row]:
    """Make the call with no options."""
    formula, frame = _problem(data)
    ours = profile(lambda: _default_fit(formula, frame))
    yield versus(label(data), ours, Timing("time allowed", seconds), 1)


def summary(data: Data) -> Iterator[Row]:
    """Print the first summary of a validated fit."""
    formula, frame = _problem(data)
    fitting = clock("the default fit", lambda: _default_fit(formula, frame))
    ours = clock("contreg", lambda fit: str(fit.summary()), lambda: (_default_fit(formula, frame),))
    yield versus(label(data), ours, Timing(fitting.name, fitting.seconds), 1)


def import_time() -> Iterator[Row]:
    """Import contreg in a new interpreter, and the libraries that it cannot do without."""
    # As pip does on installing. Otherwise the time would be that of compiling the source.
    compileall.compile_dir(contreg.__path__[0], quiet=1)
    statements = ["from contreg import cr", "import pandas, patsy, scipy.linalg"]
    script = "from time import perf_counter as now; start = now(); {}; print(now() - start)"
    rounds = [
        [
            float(subprocess.check_output([sys.executable, "-c", script.format(s)]))
            for s in statements
        ]
        for _ in range(15)
    ]
    ours, floor = map(Timing, statements, np.min(rounds, axis=0))
    yield versus(ours.name, ours, floor, 1.3)


def growth(large: tuple[int, int], small: tuple[int, int]) -> Iterator[Row]:
    """Make the default call on a very large frame, and on one a tenth as long."""
    # A process's peak never falls and passes on to the programs it starts. A fork server's
    # children begin with a clean record.
    context = multiprocessing.get_context("forkserver")
    timings = []
    for shape in (small, large):
        with ProcessPoolExecutor(1, context) as pool:
            timings.append(pool.submit(_resident_peak, shape).result())
    before, after = timings
    size = 8 * large[0] * large[1]
    memory, time = after.peak_bytes / size, after.seconds / before.seconds
    for measure, ours, against, ratio, limit in [
        ("peak", megabytes(after.peak_bytes), f"{megabytes(size)} of data", memory, 2.5),
        ("time", duration(after.seconds), f"{duration(before.seconds)}, {label(small)}", time, 12),
    ]:
        row = {"Work": f"{label(large)}: {measure}", "contreg": ours, "Against": against}
        yield row | {"Ratio": f"{ratio:.3g}"} | verdict(ratio, limit)


def _resident_peak(shape: tuple[int, int]) -> Timing:
    """Measure by resident memory, which unlike tracing includes LAPACK's work space."""
    unit = 1 if sys.platform == "darwin" else 1024
    # Imports on first use would inflate the smaller time, and so flatter the growth.
    _default_fit(*_problem("hald"))
    formula, frame = _problem(shape)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    timing = clock("contreg", lambda: _default_fit(formula, frame), once=True)
    peak = unit * (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before)
    return Timing(timing.name, timing.seconds, peak_bytes=peak)


def _default_fit(formula: str, frame: pd.DataFrame) -> Any:
    fit = contreg.cr(formula, frame, progress=False)
    # Results are computed on first use; these two are what every user goes on to read.
    _ = fit.params, fit.cv.rmsep
    return fit


def _problem(data: Data) -> tuple[str, pd.DataFrame]:
    if isinstance(data, str):
        return contreg.datasets.listing().loc[data, "formula"], contreg.datasets.load(data)
    if isinstance(data, Path):
        return problems.read(data.parent, data.stem)
    return "y ~ .", spectra.simulate(*data)


def _arrays(frame: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Split a frame whose first column is the response."""
    values = frame.to_numpy()
    return np.ascontiguousarray(values[:, 1:]), values[:, 0].copy()
