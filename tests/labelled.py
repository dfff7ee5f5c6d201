"""Simulated data with a class as the response."""

import numpy as np
import pandas as pd


def frame_of(X, y):
    return pd.DataFrame(X).add_prefix("x").assign(y=y)


def predictors(data):
    return data.filter(like="x")


def blobs(sizes, p, effect, seed=0):
    """Classes a, b, ... of these sizes in random order. The seed does not move their means."""
    means = effect * np.random.default_rng(100).normal(size=(len(sizes), p))
    rng = np.random.default_rng(seed)
    codes = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    X = means[codes] + rng.normal(size=(len(codes), p))
    return frame_of(X, np.array(list("abcdefghijklmnopqrstuvwxyz"))[codes])
