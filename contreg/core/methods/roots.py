"""Solve many scalar equations at once, by the secant method inside shrinking brackets."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

# Given the positions of some equations, a function of their x (N,) that returns residuals (N,),
# negative left of the root, and a vector (N, r) for each.
Equations = Callable[[np.ndarray | None], Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]]

_MAX_STEPS = 200  # a bracket halves at least every third step


def solve(
    equations: Equations,
    start: np.ndarray,
    bracket: tuple[np.ndarray, np.ndarray],
    slope: np.ndarray,
    tolerance: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each equation's last x, its residual, and its vector there.

    `slope` estimates the derivative, for the first step. An equation whose residual jumps over
    zero ends where its bracket closes, with a residual above the tolerance.
    """
    rows, x, (low, high) = np.arange(len(start)), start, bracket
    evaluate = equations(None)
    residual, vector = evaluate(x)
    found = (x.copy(), residual.copy(), vector)
    last_step = older_step = np.full(len(x), np.inf)
    for _ in range(_MAX_STEPS):
        right = residual > 0
        low, high = np.where(right, low, x), np.where(right, x, high)
        open_ = ~(np.abs(residual) <= tolerance) & (high - low > 2e-15 * (1 + np.abs(x)))
        remaining = np.count_nonzero(open_)
        # Dropping the solved equations copies the others, so it waits until it pays.
        if 3 * remaining <= 2 * len(x):
            for whole, part in zip(found, (x, residual, vector), strict=True):
                whole[rows] = part
            if not remaining:
                return found
            state = (rows, x, residual, low, high, slope, tolerance, last_step, older_step, open_)
            rows, x, residual, low, high, slope, tolerance, last_step, older_step, open_ = (
                array[open_] for array in state
            )
            evaluate = equations(rows)
        step = -residual / slope
        safe = (x + step > low) & (x + step < high) & (np.abs(step) < 0.5 * older_step)
        moved = np.where(open_, np.where(safe, x + step, 0.5 * (low + high)), x)
        older_step, last_step = last_step, np.abs(moved - x)
        new_residual, vector = evaluate(moved)
        slope = (new_residual - residual) / (moved - x)
        x, residual = moved, new_residual
    raise np.linalg.LinAlgError("The search for a factor's ridge constant did not converge.")
