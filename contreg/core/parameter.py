"""A number that tunes a method: its name, its range, its landmarks and its conversions."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from contreg.core.problem import Problem


@dataclass(frozen=True)
class Parameter:
    """One way to set a method. This class is the method's own; subclasses convert to that."""

    name: str
    symbol: str
    low: float = 0.0
    high: float = np.inf
    meaning: str = "0 upwards"  # the range, in words
    landmarks: tuple[tuple[float, str], ...] = ()  # values at which the method has another name
    has_units: bool = False  # whether a value depends on how the predictors are scaled
    numeric: bool = True  # if not, its one value only stands for something else that was given

    def check(self, values: np.ndarray) -> None:
        """Refuse values that are out of range for any data."""
        outside = ~((values >= self.low) & (values <= self.high))
        if outside.any():
            raise ValueError(
                f"{self.name}={values[outside][0]:g} is out of range. "
                f"Use a value from {self.meaning}."
            )

    def convert(self, values: np.ndarray, problem: Problem) -> np.ndarray:
        """The method's own values for this problem."""
        return values

    def within_reach(self, values: np.ndarray, problem: Problem) -> np.ndarray:
        """The nearest values that this problem admits, for ones that fitted more rows."""
        return values


class _Delta(Parameter):
    def convert(self, values: np.ndarray, problem: Problem) -> np.ndarray:
        if np.any(values < 0):
            largest = problem.rough_spectrum.largest
            inside = (values < 0) & (values > -largest * (1 - 1e-9))
            if inside.any():
                raise ValueError(
                    f"delta={values[inside][0]:g} lies inside the spectrum: a negative delta must "
                    f"be at most minus the largest eigenvalue, {-largest:.7g}. Use that or less, "
                    "a delta of 0 or more, or an eta between 0 and 1."
                )
        return values

    def within_reach(self, values: np.ndarray, problem: Problem) -> np.ndarray:
        return np.where(values < 0, np.minimum(values, -problem.rough_spectrum.largest), values)


class _Eta(Parameter):
    def convert(self, values: np.ndarray, problem: Problem) -> np.ndarray:
        return delta_of(values, problem.rough_spectrum.largest)


class _DegreesOfFreedom(Parameter):
    """The trace of ridge's hat matrix, sum(lam / (lam + delta)), which falls as delta rises."""

    def convert(self, values: np.ndarray, problem: Problem) -> np.ndarray:
        spectrum = problem.rough_spectrum
        if values.max() > spectrum.rank:
            raise ValueError(
                f"df={values.max():g} is too large: least squares has {spectrum.rank}, the rank of "
                f"the predictors. Use df={spectrum.rank} or less."
            )
        low, high = np.full((2, len(values)), np.log(spectrum.largest) + np.array([[-150], [50]]))
        for _ in range(60):  # halvings, down to rounding error
            middle = (low + high) / 2
            kept = spectrum.lam / (spectrum.lam + np.exp(middle)[:, None])
            too_free = kept.sum(axis=1) > values
            low, high = np.where(too_free, middle, low), np.where(too_free, high, middle)
        return np.select([values == spectrum.rank, values == 0], [0.0, np.inf], np.exp(high))

    def within_reach(self, values: np.ndarray, problem: Problem) -> np.ndarray:
        return np.minimum(values, problem.rough_spectrum.rank)


def delta_of(eta: np.ndarray, largest: float) -> np.ndarray:
    """The delta at each eta, for this largest eigenvalue."""
    with np.errstate(divide="ignore"):
        return eta * largest / (1 - 2 * eta)


def eta_of(delta: np.ndarray, largest: float) -> np.ndarray:
    """delta / (2 delta + largest): 0 at least squares, 1/2 at PLS, 1 at the first component."""
    with np.errstate(divide="ignore"):
        return 1 / (2 + largest / delta)


GAMMA = Parameter(
    "gamma",
    "γ",
    meaning="0 (least squares) through 1 (PLS) to float('inf') (PCR)",
    landmarks=((0, "OLS"), (1, "PLS"), (np.inf, "PCR")),
)
DELTA = _Delta(
    "delta",
    "δ",
    low=-np.inf,
    meaning="0 upwards, or minus the largest eigenvalue downwards",
    landmarks=((0, "OLS"), (np.inf, "PLS")),
    has_units=True,
)
ETA = _Eta(
    "eta",
    "η",
    high=1,
    meaning="0 (least squares) through 0.5 (PLS) to 1 (PCR)",
    landmarks=((0, "OLS"), (0.5, "PLS"), (1, "PCR")),
)
RIDGE_DELTA = replace(
    DELTA, low=0, meaning="0 upwards for ridge; lsrr takes negative values", landmarks=((0, "OLS"),)
)
RIDGE_ETA = replace(
    ETA, high=0.5, meaning="0 to 0.5 for ridge; lsrr takes the rest", landmarks=((0, "OLS"),)
)
RIDGE_DF = _DegreesOfFreedom("df", "df", meaning="0 up to the rank of the predictors")
