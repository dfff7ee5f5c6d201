# %% [markdown]
# # Telling classes apart
#
# Thirteen chemical measurements were made on 178 wines from three cultivars. Which one is a new
# wine from, and how sure can we be? A response of text is a class, so the call is the usual one.

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from contreg import compare, cr, datasets, pls

wine = datasets.load("wine")
test = wine[::3]
train = wine.drop(test.index)

fit = cr("cultivar ~ .", train)
print(fit.summary())

# %% The validation curves, the scores by class, the confusion matrix and the coefficients
fit.plot()
plt.show()

# %% [markdown]
# ## New wines
#
# These are the three test wines that the model is least sure of, and its record on all 60.

# %%
probabilities = fit.predict(test, type="probability")
doubtful = probabilities.max(axis=1).nsmallest(3).index
print(probabilities.loc[doubtful].round(2).join(test["cultivar"]))
print(fit.evaluate(test))

# %% [markdown]
# ## Along the continuum
#
# Least squares on the classes is Fisher's linear discriminant analysis, and PLS is PLS-DA. The
# search of `cr` has the most settings, and so the most luck. Nested validation takes that away.

# %%
methods = compare("cultivar ~ .", train, methods=["OLS", "CR", "PLS", "PCR"])
print(methods.table[["ncomp", "brier", "se", "accuracy"]].round(3))
print(fit.nested_cv())

# %% [markdown]
# ## When there is nothing to find
#
# With many more predictors than rows, PLS-DA separates any classes at all. Here it gets 1,000
# columns of noise.

# %% The training scores of noise separate perfectly, and the held-out scores do not
noise = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 1000))).add_prefix("x")
noise["group"] = ["treated", "control"] * 20

nothing = pls("group ~ .", noise, ncomp=3)
nothing.plot("discriminant")
plt.show()

# %% [markdown]
# The probabilities are calibrated on the held-out rows, so they are not fooled, even for the rows
# of the fit.

# %%
print(nothing.predict(noise[:3], type="probability").round(2))
print(pls("group ~ .", noise).permutation_test())

# %% [markdown]
# ## Conclusion
#
# Chemistry names the cultivar of nearly every wine, wherever on the continuum the model lies. A
# perfect cross-validation after a search promises a little too much. On wide data, believe the
# filled points of a score plot and not the hollow ones.
