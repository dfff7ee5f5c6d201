"""Summaries and plots, made from the tables of a result. Only the plots import matplotlib."""
