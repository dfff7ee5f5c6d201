"""Degrees of freedom, standard errors, intervals and diagnostics. Arrays in, records out."""
