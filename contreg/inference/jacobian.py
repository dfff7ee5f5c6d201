"""How the fitted values move when the responses do.

Most methods choose their directions by looking at the responses, so they have no hat matrix, and
the number of factors says little about how much they have learned. The Jacobian stands in for
the hat matrix. On the principal axes it is r x r, however many rows and predictors there are.
"""

from __future__ import annotations

import numpy as np

from contreg.core.fit import Fit
from contreg.core.method import Batch
from contreg.core.threads import in_threads
from contreg.inference.pls_derivative import pls_jacobian
from contreg.limits import check_memory
from contreg.progress import Mode, track

_CHUNK = 1 << 19  # elements of scores in a batch of fits
_STEP = 1e-5  # suits central differences of fits whose roots are found to about 1e-10


def linear_gains(fit: Fit) -> np.ndarray | None:
    """The share (r,) of each axis that is kept, if that does not depend on the responses."""
    shape = fit.problem.spectrum.y.shape
    if not fit.ncomp or fit.method.is_linear(fit.problem.q):
        return fit.on_axes(np.ones((1, *shape)))[0, 0]
    return np.ones(shape[1]) if fit.is_projection else None


def shrinkage(fit: Fit) -> np.ndarray:
    """The slope along each principal axis (r, q), as a share of the least squares slope."""
    y, gains = fit.problem.spectrum.y, linear_gains(fit)
    if gains is not None:
        return np.tile(gains[:, None], len(y))
    return (fit.on_axes()[0] / np.where(_resolved(y), y, np.nan)).T


def _resolved(y: np.ndarray) -> np.ndarray:
    """Which coordinates are far enough above rounding error to divide by."""
    return np.abs(y) > 1e-12 * np.linalg.norm(y, axis=1, keepdims=True)


def jacobian(fit: Fit, progress: Mode = False) -> np.ndarray:
    """The derivative (q, q, r, r), as [fitted response, moved response, moved axis, fitted axis].

    Where every response is fitted by itself, in the same way, the shape is (1, 1, r, r).
    """
    gains, y = linear_gains(fit), fit.problem.spectrum.y
    if gains is not None:
        return np.diag(gains)[None, None]
    if len(y) == 1 and fit.method.has_fixed_filters and _resolved(y).all():
        return _of_fixed_filters(fit)[None, None]
    check_memory(
        16 * y.size**2,
        f"Linearising a joint fit of {len(y)} responses at rank {y.shape[1]}",
        "Use method='jackknife' or 'bootstrap', or fit fewer responses at a time.",
    )
    exact = _of_joint_pls(fit) if fit.method.is_pls and len(y) > 1 else None
    return by_differences(fit, progress) if exact is None else exact


def _of_joint_pls(fit: Fit) -> np.ndarray | None:
    spectrum, unit = fit.problem.spectrum, fit.problem.y_unit
    y = spectrum.y / unit[:, None]
    found = pls_jacobian(spectrum.lam, y, fit.ncomp, simpls=not fit.method.deflates)
    if found is not None and np.ptp(unit):
        found *= (unit[:, None] / unit)[:, :, None, None]
    return found


def _of_fixed_filters(fit: Fit) -> np.ndarray:
    """The closed form, for scores that span g_1(lam) y ... g_K(lam) y with given functions g.

    The residual is R(lam) y, and is orthogonal to the scores T. Differentiating that condition
    gives d(fitted) = (1 - R) dy + 2 T'T R dy.
    """
    path = fit.method.path(Batch.of(fit.problem), fit.ncomp)
    scores, kept = path.vectors[0, 0, :, 0], path.fitted()[0, 0, 0] / fit.problem.spectrum.y[0]
    return np.diag(kept) + 2 * (scores * (1 - kept)).T @ scores


def by_differences(fit: Fit, progress: Mode = False) -> np.ndarray:
    """The Jacobian of any method, from two fits for each coordinate of the responses."""
    y = fit.problem.spectrum.y
    q, r = y.shape
    # The fit bends on the scale of its residual, and is rounded on the scale of the responses.
    size = np.linalg.norm(y, axis=1)
    left = np.maximum(np.linalg.norm(y - fit.on_axes()[0], axis=1), 1e-6 * size)
    steps = np.repeat(_STEP * np.cbrt(size) * np.cbrt(left) ** 2, r)
    moved = np.flatnonzero(steps)
    derivative = np.zeros((q, q * r, r))
    chunks = np.array_split(moved, 1 + 2 * len(moved) * (fit.ncomp + q) * r // _CHUNK)

    def differences(chunk: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        shifts = np.zeros((len(chunk), q * r))
        shifts[np.arange(len(chunk)), chunk] = steps[chunk]
        probes = y + np.concatenate([shifts, -shifts]).reshape(-1, q, r)
        up, down = np.split(fit.on_axes(probes), 2)
        return chunk, (up - down) / (2 * steps[chunk, None, None])

    parts = in_threads(differences, filter(len, chunks))
    for chunk, slopes in track(
        parts, len(moved), "Linearising", progress, lambda part: len(part[0])
    ):
        derivative[:, chunk] = slopes.transpose(1, 0, 2)
    return derivative.reshape(q, q, r, r)
