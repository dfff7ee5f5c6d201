"""Fitting to a Dask frame, whose rows never come together.

`graphs` has all the calls to Dask. `census` counts the rows and finds the levels and the groups,
`allotment` gives each row its fold, and `passes` runs a function over the rows so prepared.
`reduction` uses those to get a digest of each fold, on which the ordinary engine runs. What needs
single rows after all, it gets as sums from another pass: see `judging` and `noise`.
`source` starts all this from the user's call. `strata` and the `class_` files add classes.
"""
