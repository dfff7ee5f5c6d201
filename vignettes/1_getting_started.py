# %% [markdown]
# # Getting started
#
# Can the octane number of gasoline be read from its near-infrared spectrum? There are 60 samples
# and 401 wavelengths, so least squares can fit any response exactly and proves nothing by it. We
# keep ten samples back, to judge the answer at the end.

# %%
import matplotlib.pyplot as plt

from contreg import cr, datasets

gasoline = datasets.load("gasoline")
train, test = gasoline.iloc[:50], gasoline.iloc[50:]

fit = cr("octane ~ .", train)
print(fit.summary())

# %% [markdown]
# The dot stands for all other columns. Continuum regression makes a few *factors* from them, and
# regresses the response on those. `gamma` sets what a factor aims at: correlation with the
# response at 0 (least squares), covariance at 1 (PLS), and its own variance at infinity
# (principal components).
#
# We gave neither `gamma` nor `ncomp`, so both were chosen by leaving out each row in turn. One
# factor at a small gamma is enough. Its held-out error is 0.23, against 1.55 for the mean alone.

# %% Validation curves, slopes, predictions and residuals
fit.plot()
plt.show()

# %% [markdown]
# The star is the choice. PLS and PCR reach about the same error, with more factors. The slopes
# show which part of the spectrum the model reads: above all the band just past 1200 nm.
#
# ## Other models
#
# A number fixes a setting, and a sequence is searched. `at` gives another model of the same data,
# on the same folds.

# %%
pls3 = fit.at(gamma=1, ncomp=3)
print(fit.at(gamma=[0, 0.02, 0.5, 1, float("inf")], ncomp=range(6)).cv.rmsep.round(3))

# %% [markdown]
# ## New samples

# %%
predictions = fit.predict(test, interval="prediction")
print(predictions.assign(observed=test["octane"]).round(2))
print(f"Test RMSEP {fit.evaluate(test)['rmsep']:.3f}; PLS {pls3.evaluate(test)['rmsep']:.3f}")

# %% [markdown]
# ## Conclusion
#
# The spectrum gives the octane number to about a quarter of a unit, and all ten new samples lie in
# their intervals. PLS with three factors does a little better on these ten, and a little worse in
# cross-validation. Good settings along the continuum seldom differ by much.
