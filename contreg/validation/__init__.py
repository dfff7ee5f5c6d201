"""Folds, held-out predictions, and the rules that choose a model from them."""
