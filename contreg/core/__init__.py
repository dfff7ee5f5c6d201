"""The numerical core: arrays in, frozen records out, with NumPy and SciPy only.

Shapes use these letters throughout:

n, p, q  rows, predictors, responses
f        dimensions that are projected out: the intercept, and any unshrunk predictors
r        rank of what that leaves of the predictors
F, E     splits, and their entries: every split's test rows, end to end
B, G, K  training sets in a batch, values on a grid, factors
N        B * G, when a batch and a grid are laid out as one axis
"""
