"""The numerical core: arrays in, frozen records out, with NumPy and SciPy only.

Shapes use these letters throughout:

n, p, q  rows, predictors, responses
r        rank of the centred predictors
B, G, K  training sets in a batch, values on a grid, factors
N        B * G, when a batch and a grid are laid out as one axis
"""
