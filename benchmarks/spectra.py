"""Simulated spectra, for sizes at which no real data set is at hand.

Independent random columns would be a poor stand-in: their eigenvalues are all alike, so PLS
converges in a few factors and no route meets the conditioning of real work.
"""

import numpy as np
import pandas as pd

PEAKS = 40
BLOCK_CELLS = 2**18


def simulate(
    rows: int, channels: int, noise: float = 0.01, *, responses: int = 1, seed: int = 0
) -> pd.DataFrame:
    """Mix smooth peaks in random amounts, add noise, and make responses of the amounts.

    The columns are ``y`` (or ``y1``, ``y2``, ...), then the channels from ``nm1000`` up.
    """
    rng = np.random.default_rng(seed)
    centres, widths = rng.uniform(0, 1, (PEAKS, 1)), rng.uniform(0.005, 0.04, (PEAKS, 1))
    peaks = np.exp(-0.5 * ((np.linspace(0, 1, channels) - centres) / widths) ** 2)
    peaks *= np.geomspace(1, 0.03, PEAKS)[:, None]
    effects = rng.normal(size=(PEAKS, responses)) * np.geomspace(1, 0.2, PEAKS)[:, None]

    # Filled in blocks, so that making the data sets no memory record that would hide a fit's.
    values = np.empty((rows, responses + channels))
    for block in np.array_split(values, min(rows, 1 + values.size // BLOCK_CELLS)):
        amounts = rng.uniform(0, 1, (len(block), PEAKS))
        block[:, :responses] = rng.normal(amounts @ effects, 0.1)
        block[:, responses:] = rng.normal(amounts @ peaks, noise)
    names = ["y"] if responses == 1 else [f"y{j + 1}" for j in range(responses)]
    return pd.DataFrame(
        values, columns=names + [f"nm{1000 + j}" for j in range(channels)], copy=False
    )
