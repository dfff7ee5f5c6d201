"""Solve many scalar equations at once, by interpolation inside shrinking brackets.

The equations level off away from their roots, as a hyperbola does. So each step goes to the zero
of the hyperbola through the last three points, which takes far fewer steps than the secant.
"""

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
    f, vector = evaluate(x)
    found = (x.copy(), f.copy(), vector)
    last_step = older_step = old_x = old_f = np.full(len(x), np.inf)
    for _ in range(_MAX_STEPS):
        right = f > 0
        low, high = np.where(right, low, x), np.where(right, x, high)
        open_ = ~(np.abs(f) <= tolerance) & (high - low > 2e-15 * (1 + np.abs(x)))
        remaining = np.count_nonzero(open_)
        # Dropping the solved equations copies the others, so it waits until it pays.
        if 3 * remaining <= 2 * len(x):
            for whole, part in zip(found, (x, f, vector), strict=True):
                whole[rows] = part
            if not remaining:
                return found
            state = np.array([x, f, old_x, old_f, low, high, slope, last_step, older_step])
            x, f, old_x, old_f, low, high, slope, last_step, older_step = state[:, open_]
            rows, tolerance, open_ = rows[open_], tolerance[open_], open_[open_]
            evaluate = equations(rows)
        step = -f / slope
        aim = x + step
        safe = (aim > low) & (aim < high) & (np.abs(step) < 0.5 * older_step)
        new_x = np.where(open_, np.where(safe, aim, 0.5 * (low + high)), x)
        new_f, vector = evaluate(new_x)
        # On a hyperbola, the slope of the chord from the new point is linear in the residual.
        chord, old_chord = (new_f - f) / (new_x - x), (new_f - old_f) / (new_x - old_x)
        slope = (chord * old_f - old_chord * f) / (old_f - f)
        slope = np.where(slope > 0, slope, chord)
        older_step, last_step = last_step, np.abs(new_x - x)
        old_x, old_f, x, f = x, f, new_x, new_f
    raise np.linalg.LinAlgError("The search for a factor's ridge constant did not converge.")
