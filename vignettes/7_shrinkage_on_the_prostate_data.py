# %% [markdown]
# # Shrinkage on the prostate data
#
# Chapter 3 of *The Elements of Statistical Learning* (Hastie, Tibshirani and Friedman, 2009)
# compares ways to shrink a regression on one example: the level of an antigen in 97 men, against
# eight clinical measures. We repeat its analysis, and add continuum regression.
#
# ## Least squares
#
# The book standardises the predictors on all 97 rows, and then fits to 67 of them.

# %%
import matplotlib.pyplot as plt
import pandas as pd

from contreg import compare, cr, datasets, ols, pcr, pls, ridge, side_by_side

prostate = datasets.load("prostate")
measures = prostate.columns[:8]
prostate[measures] = (prostate[measures] - prostate[measures].mean()) / prostate[measures].std()
train, test = prostate[prostate.train], prostate[~prostate.train]

formula = "lpsa ~ . - train"
full = ols(formula, train)
print(full.summary())

# %% [markdown]
# Four of the measures look dispensable, and an F test of them together agrees.

# %%
smaller = full.update(". ~ . - age - lcp - gleason - pgg45")
print(smaller.anova(full)[["df_resid", "ssr", "F", "PR(>F)"]].round(2))

# %% [markdown]
# ## Table 3.3
#
# The book chose each setting by ten random folds and a one-standard-error rule. We take its
# choices as given: two predictors for the best subset, 5 degrees of freedom for ridge, 7 principal
# components and 2 PLS factors. The lasso is not part of contreg. Continuum regression makes its own
# choice, by leaving out one row at a time.

# %%
fits = {
    "LS": full,
    "Subset": full.update(". ~ lcavol + lweight"),
    "Ridge": ridge(formula, train, df=5),
    "PCR": pcr(formula, train, ncomp=7),
    "PLS": pls(formula, train, ncomp=2),
    "CR": cr(formula, train),
}
print(side_by_side(fits, test, decimals=3))
print(fits["CR"])

# %% [markdown]
# Every shrunken fit but PLS beats least squares on the 30 test rows. Continuum regression takes one
# factor at a small γ, and so stays nearer to least squares than the book's choices do. It has the
# lowest cross-validated error, as the only model that was chosen by it, and a middling test error.
#
# ## The coefficient paths
#
# Each method leads from the mean to least squares. Ridge moves smoothly. PLS is nearly there after
# four factors, while PCR needs all eight.

# %% Slopes of ridge against degrees of freedom, and of PCR and PLS against factors
figure = plt.figure(figsize=(13, 4.4), layout="constrained")
panels = figure.subplot_mosaic([["Ridge", "PCR", "PLS"]], sharey=True)
for name, ax in panels.items():
    fits[name].plot("trace", ax, along="df" if name == "Ridge" else "ncomp")
    ax.set_title(name, loc="left", y=1)
plt.show()

# %% [markdown]
# Continuum regression adds another way to shrink. With a single factor, γ leads from least squares
# through the first PLS factor, at 1, to the first principal component. The slopes are drawn towards
# each other, and not towards zero.

# %% Slopes of continuum regression with one factor, against gamma
fits["CR"].plot("trace")
plt.show()

# %% [markdown]
# ## Can the methods be told apart?
#
# `compare` takes each method at its best on the same folds, and tests it against the winner, row by
# row. `evaluate` does the same on the test rows.

# %%
methods = compare(formula, train, methods=["OLS", "ridge", "CR", "PLS", "PCR"])
held_out = methods.table[["rmsep"]].join(methods.paired["pvalue"])
tested = methods.evaluate(test)[["rmsep", "pvalue"]]
print(pd.concat({"CV": held_out, "test": tested}, axis=1).round(2))

# %% [markdown]
# ## Conclusion
#
# No method is demonstrably worse than the best, in cross-validation or on the test rows. With 67
# rows for eight moderately correlated predictors, shrinking has little to gain over least
# squares. The test errors of the table above span less than one of their standard errors.
