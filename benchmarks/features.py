"""The rest of the interface, timed on a small and a large input.

These calls have no peer and no target. The table is there to show which one is out of line.
"""

import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import contreg
from benchmarks import spectra
from benchmarks.measure import Row, clock, duration, megabytes, profile, versus

SHAPES = [(60, 400), (2000, 300)]


@dataclass(frozen=True)
class Feature:
    """A call to time, and the untimed step that makes its argument from the frame."""

    work: Callable[[Any], Any]
    prepare: Callable[[pd.DataFrame], Any] = lambda frame: frame
    responses: int = 1


def _fit(frame: pd.DataFrame, formula: str = "y ~ .", method: str = "cr", **options: Any) -> Any:
    return getattr(contreg, method)(formula, frame, progress=False, **options)


def _fitting(formula: str = "y ~ .", responses: int = 1, **options: Any) -> Feature:
    return Feature(lambda frame: _fit(frame, formula, **options).params, responses=responses)


def _weighted(frame: pd.DataFrame) -> pd.Series:
    return _fit(frame, weights=1 + np.arange(len(frame)) % 3).params


def _grouped(frame: pd.DataFrame) -> pd.Series:
    return _fit(frame, groups=np.arange(len(frame)) // 3).params


def _draw(fit: Any) -> None:
    figure = fit.plot()
    figure.canvas.draw()
    plt.close(figure)


def _save(fit: Any) -> None:
    with tempfile.TemporaryDirectory() as folder:
        fit.save(Path(folder, "model"))


def _adapter(frame: pd.DataFrame) -> Any:
    from contreg.sklearn import ContinuumRegressor

    return ContinuumRegressor().fit(frame.iloc[:, 1:], frame["y"])


def _predict(model_and_rows: tuple[Any, pd.DataFrame]) -> pd.Series:
    fit, new = model_and_rows
    return fit.predict(new)


FEATURES = {
    "default": _fitting(),
    "joint": _fitting("cbind(y1, y2, y3) ~ .", responses=3),
    "deflated": _fitting(deflate=True),
    "cpr": _fitting(method="cpr"),
    "ridge": _fitting(method="ridge"),
    "weights": Feature(_weighted),
    "groups": Feature(_grouped),
    "snv": _fitting("y ~ snv(.)"),
    "msc": _fitting("y ~ msc(.)"),
    "savgol": _fitting("y ~ savgol(., 11, 2, deriv=1)"),
    "compare": Feature(lambda frame: str(_fit(frame, method="compare"))),
    "nested_cv": Feature(lambda fit: fit.nested_cv(), _fit),
    "summary": Feature(lambda fit: str(fit.summary()), _fit),
    "plot": Feature(_draw, _fit),
    "predict-one-row": Feature(_predict, lambda frame: (_fit(frame), frame.iloc[:1])),
    "save": Feature(_save, _fit),
    "sklearn": Feature(_adapter),
}


def feature(name: str) -> Iterator[Row]:
    """Time one of `FEATURES` on each shape."""
    chosen, row = FEATURES[name], {"Work": name}
    for rows, channels in SHAPES:
        frame = spectra.simulate(rows, channels, responses=chosen.responses)
        timing = profile(chosen.work, lambda frame=frame: (chosen.prepare(frame),))
        row[f"{rows}x{channels}"] = f"{duration(timing.seconds)}, {megabytes(timing.peak_bytes)}"
    yield row


def predict_many(shape: tuple[int, int]) -> Iterator[Row]:
    """Predict a long frame, against the bare matrix product."""
    rows, channels = shape
    frame = spectra.simulate(rows, channels)
    fit = _fit(frame.iloc[:200])
    X, params = frame.to_numpy()[:, 1:], fit.params.to_numpy()
    ours = profile(lambda: fit.predict(frame).to_numpy())
    yield versus(f"{rows}x{channels}", ours, clock("X @ b", lambda: X @ params[1:] + params[0]), 3)
