"""The part of a result that examines its predictors and rows."""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from contreg.formula.table import read
from contreg.inference import collinearity, jacobian, rows, variables
from contreg.results.arguments import check_share
from contreg.results.fitted import Fitted
from contreg.results.labels import Labelled, by_response

_SHOWN = 8  # terms of a dependency, and variance inflation factors


@dataclass(frozen=True, eq=False, repr=False)
class Dependency:
    """A combination of predictors that is almost constant.

    Attributes
    ----------
    coefficients : Series
        By predictor, in the data's units.
    constant, spread : float
        The combination's mean and standard deviation. The spread of an exact one is 0.
    """

    coefficients: pd.Series
    constant: float
    spread: float

    def __repr__(self) -> str:
        terms = [
            f"{'-' if value < 0 else '+'} {abs(value):.3g} ".replace(" 1 ", " ") + str(name)
            for name, value in self.coefficients[:_SHOWN].items()
        ]
        if len(self.coefficients) > _SHOWN:
            terms.append(f"+ ({len(self.coefficients) - _SHOWN} more)")
        spread = f" ± {self.spread:.2g}" if self.spread else ""
        return f"{' '.join(terms).removeprefix('+ ')} = {self.constant:.4g}{spread}"


@dataclass(frozen=True, eq=False, repr=False)
class Collinearity:
    """How nearly dependent the centred predictors are, whatever their units.

    Attributes
    ----------
    condition_indices : Series
        The root of the largest eigenvalue of the correlation matrix over each non-zero one.
    vif : Series
        Variance inflation factors: inf in an exact dependency, and NaN for a constant predictor.
    dependencies : tuple of Dependency
        The ten tightest at most. None is named if there are fewer rows than parameters.
    count : int
        How many exact or near dependencies there are.
    threshold : float
        The condition index above which a dependency counts.
    """

    condition_indices: pd.Series
    vif: pd.Series
    dependencies: tuple[Dependency, ...]
    count: int
    threshold: float

    def __repr__(self) -> str:
        largest = self.vif.dropna().nlargest(_SHOWN)
        listed = ", ".join(f"{name} {value:.4g}" for name, value in largest.items())
        listed += ", ..." * bool(self.vif.count() > _SHOWN)
        if self.vif.min() == np.inf:
            listed = "infinite for every predictor"
        lines = [
            f"Collinearity of {len(self.vif)} predictors, of rank {len(self.condition_indices)}",
            f"Largest condition index: {self.condition_indices.max():.4g}",
            f"Variance inflation: {listed}",
            f"Dependencies (condition index above {self.threshold:g}): {self.count or 'none'}",
            *(f"  {dependency}" for dependency in self.dependencies),
        ]
        if self.count and not self.dependencies:
            lines.append("  With so few rows any columns are dependent, so none is named.")
        return "\n".join(lines)


class Diagnosed(Fitted):
    """Variables, principal directions and rows."""

    @property
    def vip(self) -> pd.Series:
        """Variable importance in projection, over all responses. Its squares average 1."""
        return pd.Series(variables.vip(self._fit), self._design.predictors, name="vip")

    @property
    def selectivity_ratio(self) -> Labelled:
        """The variance of each predictor that the fitted values explain, over what they leave."""
        design = self._design
        return by_response(
            variables.selectivity_ratio(self._fit), design.predictors, design.responses
        )

    @property
    def shrinkage(self) -> Labelled:
        """The slope along each principal component, as a share of the least squares slope.

        Ridge and PCR keep it between 0 and 1; the other methods can stretch a component too. It is
        NaN where it depends on the response and the least squares slope is zero.
        """
        values = jacobian.shrinkage(self._fit)
        index = pd.RangeIndex(1, len(values) + 1, name="component")
        return by_response(values, index, self._design.responses)

    def collinearity(self, threshold: float = 30) -> Collinearity:
        """Condition indices, variance inflation factors, and the near-dependencies by name.

        Parameters
        ----------
        threshold : float
            The condition index above which a dependency is reported.

        Examples
        --------
        >>> from contreg import datasets, pls
        >>> pls("y ~ .", datasets.load("hald"), ncomp=2).collinearity()
        Collinearity of 4 predictors, of rank 4
        Largest condition index: 37.11
        Variance inflation: x4 282.5, x2 254.4, x3 46.87, x1 38.5
        Dependencies (condition index above 30): 1
          x1 + 1.01 x2 + 1.02 x3 + 0.995 x4 = 98.16 ± 0.99
        """
        if not (isinstance(threshold, Real) and float(threshold) > 1):
            raise ValueError(
                f"threshold={threshold!r} is no condition index. Use a number above 1."
            )
        found = collinearity.conditioning(self._tuning.problem, threshold)
        names = self._design.predictors
        axes = pd.RangeIndex(1, len(found.condition_indices) + 1, name="component")
        return Collinearity(
            pd.Series(found.condition_indices, axes, name="condition_index"),
            pd.Series(found.vif, names, name="vif"),
            tuple(
                Dependency(
                    pd.Series(one.coefficients, names[one.columns]), one.constant, one.spread
                )
                for one in found.relations
            ),
            found.count,
            threshold,
        )

    def diagnostics(self, new: Any = None, level: float = 0.95) -> pd.DataFrame:
        """How unusual and how influential each row is.

        Parameters
        ----------
        new : DataFrame, optional
            Other rows than those of the fit, with or without their responses. They have weight 1.
        level : float
            The share of ordinary rows that should lie under each limit.

        Returns
        -------
        DataFrame
            ``leverage``, the pull of a row's response on its own fitted value; ``t2``, Hotelling's
            distance within the space of the factors, and ``q``, the squared distance from that
            space, with ``t2_limit`` and ``q_limit``. Where the responses are known, also
            ``resid``, ``studentized`` (internally) and ``cooks_d``, which for several responses
            are named like ``resid[name]``.

        Examples
        --------
        >>> from contreg import datasets, pls
        >>> table = pls("octane ~ .", datasets.load("gasoline"), ncomp=3).diagnostics(level=0.99)
        >>> table.query("t2 > t2_limit").index.tolist()
        [14]
        """
        check_share("level", level, 0.95)
        fit, problem, responses = self._fit, self._tuning.problem, self._design.responses
        if new is None:
            Z, index, residuals, known = None, self._frame.index, problem.Y - fit.fitted, True
        else:
            Z, index = self._centred(new)
            Z /= problem.x_scale
            known = None not in map(read(new).find, self._design.left.columns)
            observed = self._design.response(new) if known else np.nan
            residuals = observed - problem.y_mean - Z @ fit.slopes
        influence = rows.influence(self._linear, residuals, Z)
        table = {"leverage": influence.leverage} | vars(rows.distances(fit, level, Z))
        figures = {
            "resid": residuals,
            "studentized": influence.studentized,
            "cooks_d": influence.cooks_d,
        }
        for figure, values in figures.items() if known else ():
            for response, column in zip(responses, values.T, strict=True):
                table[figure if len(responses) == 1 else f"{figure}[{response}]"] = column
        return pd.DataFrame(table, index)
