# %% [markdown]
# # Hald's cement
#
# Sundberg's encyclopedia article on continuum regression (2002) has one example: the heat that 13
# cements give off, against the shares of four compounds. Here we check each thing that it says
# of them.
#
# ## The shares sum to nearly a constant

# %%
import matplotlib.pyplot as plt
import pandas as pd

from contreg import compare, cr, datasets

hald = datasets.load("hald")
ols = cr("y ~ .", hald, gamma=0, scale="once")
print(ols.collinearity())

# %% [markdown]
# ## No least squares slope is significant

# %%
print(ols.summary())

# %% [markdown]
# The four predictors explain 98% of the heat, yet no p-value is below 0.05. The data cannot say
# what would happen if all four shares rose at once, since they never do, and that doubt spreads
# to every slope.
#
# ## Four factors are least squares

# %%
slopes = {gamma: ols.at(gamma=gamma, ncomp=4).params for gamma in (0, 0.5, 1, float("inf"))}
print(pd.DataFrame(slopes).round(4))

# %% [markdown]
# ## The minima are alike
#
# The article scales the predictors and holds the ridge constant δ fixed in every fold. Its axis is
# η = δ / (2δ + λ₁), where λ₁ is the largest eigenvalue: 0 is least squares, 0.5 is PLS and 1 is
# PCR. This is its Figure 1.

# %% Leave-one-out error against eta, for ridge and one to three factors
methods = compare("y ~ .", hald, scale="once")
methods.plot()
plt.show()

# %%
print(methods.curves.min().round(3).to_string())
print(methods.table.loc[["OLS", "PLS", "PCR"], ["ncomp", "rmsep", "se"]].round(3))

# %% [markdown]
# Every method bottoms out between 2.63 and 2.68, against 2.91 for least squares. With 13 rows each
# of those figures has a standard error near 0.4, so nothing here ranks the methods.
#
# ## LSRR is less sensitive than ridge to its constant

# %%
etas = [0.005, 0.02, 0.1, 0.3, 0.45]
errors = {name: methods[name].at(eta=etas).cv.rmsep[1] for name in ("ridge", "LSRR")}
print(pd.DataFrame(errors).round(2))

# %% [markdown]
# The two have the same direction. Ridge also shrinks its length towards zero, while least squares
# ridge regression fits the length again. So too large a constant costs it little.
#
# ## Scaling once, in each fold, or not at all
#
# `scale="once"` lets the held-out row influence the standard deviations. `scale=True` finds them
# anew in each fold, as an honest validation should. The article does not say which it used.

# %%
ways = {"once": "once", "in each fold": True, "unscaled": False}
errors = {way: compare("y ~ .", hald, scale=scale).table["rmsep"] for way, scale in ways.items()}
print(pd.DataFrame(errors).round(3))

# %% [markdown]
# ## Conclusion
#
# The article's claims hold. Scaling once or in each fold moves no minimum by more than 0.03.
# Not scaling at all costs 0.05 to 0.09, which is more than the methods differ among themselves.
# Only least squares is indifferent to the units.
