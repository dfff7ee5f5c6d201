"""Fit a method to many training sets of one problem, without starting again for each."""
