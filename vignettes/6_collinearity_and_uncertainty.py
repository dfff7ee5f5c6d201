# %% [markdown]
# # Collinearity and uncertainty
#
# Longley's data has 16 years of employment in the United States, and six series that mostly rise
# together. What can it tell us of their separate effects, and what of employment itself?

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from contreg import cr, datasets

longley = datasets.load("longley")
ols = cr("TOTEMP ~ .", longley, gamma=0, scale=True)
print(ols.collinearity())
print(ols.summary())

# %% [markdown]
# Two combinations of the predictors are almost constant, and inflate the variance of the slope of
# GNP 1,789 times. That slope is negative, and its interval covers both signs.
#
# ## Coefficients
#
# Shrinking makes the standard errors small, and moves the slopes by many times those errors.

# %% The slopes with 95% intervals, for least squares and for PLS with three factors
models = {"OLS": ols, "PLS, 5": ols.at(gamma=1, ncomp=5), "PLS, 3": ols.at(gamma=1, ncomp=3)}
gnp = {
    name: [fit.params["GNP"], fit.bse["GNP"], *fit.conf_int().loc["GNP"], fit.df_model]
    for name, fit in models.items()
}
print(pd.DataFrame(gnp, ["slope of GNP", "std err", "lower", "upper", "df_model"]).T.round(4))

figure, axes = plt.subplots(1, 2, figsize=(11, 4), sharey=True, layout="constrained")
for ax, name in zip(axes, ["OLS", "PLS, 3"], strict=True):
    models[name].plot("coefficients", ax).set_title(name, loc="left")
plt.show()

# %% [markdown]
# With three factors, GNP has a positive slope and a tiny standard error. That is no discovery. PLS
# has shared the common trend among all the rising series, and would do so again in a new sample.
# The standard error describes that steadiness, and not the distance from the true effect. So a
# shrunken fit gets no p-values, and its intervals, which allow for the bias, are no narrower than
# those of least squares.
#
# The standard errors are themselves uncertain. Linearisation holds the predictors fixed, while the
# jackknife and the bootstrap also vary which years are in the sample.

# %%
ways = ["linear", "jackknife", "bootstrap"]
errors = pd.DataFrame({way: models["PLS, 3"].std_errors(way) for way in ways})
print(errors.drop("Intercept").to_string(float_format="{:.3g}".format))

# %% [markdown]
# ## Predictions
#
# Take 1955 as it was, and then with GNP one tenth higher and all else the same. That GNP is well
# within the range of the data. The combination is not.

# %%
year = longley[longley["YEAR"] == 1955]
new = pd.concat([year, year.assign(GNP=1.1 * year["GNP"])]).set_axis(["1955", "GNP + 10%"])
table = pd.concat({name: fit.predict(new, interval="prediction") for name, fit in models.items()})
print(table.swaplevel().sort_index().round(0))
print(ols.diagnostics(new[new.columns.drop("TOTEMP")])["leverage"].round(1).to_string())

# %% [markdown]
# For the real year the models agree, to well within their intervals. For the invented one they
# disagree on the sign of the change. Its leverage gives it away. The intervals widen, but least
# for the model that shrinks most, whose size was measured on years of the ordinary kind.
#
# Would choosing among the models by cross-validation have predicted better?

# %%
chosen = cr("TOTEMP ~ .", longley, gamma=[0, 0.5, 1, np.inf], scale=True, select="min")
print(chosen.nested_cv("loo"))
print(f"Least squares: {ols.nested_cv('loo').rmsep:.1f}")

# %% [markdown]
# ## Conclusion
#
# The data predicts employment in a year like those observed to within about 400 of some 65,000,
# and no search improves on least squares once the search itself is paid for. It cannot separate
# the effect of GNP from those of prices, population and time, and shrinking does not help.
