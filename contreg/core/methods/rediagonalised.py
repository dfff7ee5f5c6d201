"""The next factor for very many responses, on the principal axes of what the earlier ones leave.

The resolvent carries a row for each response and each earlier factor, at every delta that is
tried. Once the responses are about as many as the axes, one SVD that does away with the
constraints is cheaper.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from contreg.core.method import Batch
from contreg.core.methods.factors import Rule, Stage, constrained_axes
from contreg.core.spectrum import triangle

MANY_RESPONSES = 9


def pays(batch: Batch) -> bool:
    q, r = batch.y.shape[1:]
    return min(q, r) >= MANY_RESPONSES and r <= 4 * q


def rediagonalised(
    first_factor: Rule, deflate: bool
) -> Callable[[Stage], tuple[np.ndarray, np.ndarray]]:
    """The rule for any factor, from one for the first factor of problems that share nothing."""

    def rule(stage: Stage) -> tuple[np.ndarray, np.ndarray]:
        left, d = constrained_axes(stage, deflate)
        root, top = d / d[:, :1], d[:, 0] ** 2
        residual = triangle(stage.residual @ left * (d > 0)[:, None])
        no_scores = np.empty((len(d), 0, d.shape[1]))
        free = replace(
            stage,
            rows=np.arange(len(d)),
            lam=root**2,
            root=root,
            residual=residual,
            scores=no_scores,
        )
        score, delta = first_factor(free)
        return np.vecdot(left, score[:, None]), delta * top

    return rule
