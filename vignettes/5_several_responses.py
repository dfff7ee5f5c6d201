# %% [markdown]
# # Several responses
#
# A panel scored 16 olive oils on six qualities. Can five chemical measurements stand in for it?
#
# `cbind` gives joint continuum regression, in which all responses share the factors. At γ = 0 that
# is reduced rank regression, at 1 SIMPLS, and at infinity PCR.

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from contreg import cr, datasets, pls

oils = datasets.load("oliveoil")
senses = ["yellow", "green", "brown", "glossy", "transp", "syrup"]
formula = f"cbind({', '.join(senses)}) ~ . - sample"

fit = cr(formula, oils, gamma=[0, 0.5, 1, 2, np.inf], scale=True)
print(fit.cv.q2.round(2))

# %% [markdown]
# Reduced rank regression predicts worse than the mean at every rank: 16 rows cannot support
# factors that are chosen for fit alone. From γ = 0.5 upwards, one factor explains about 30% of the
# held-out variation.
#
# ## Each response
#
# Unless the responses are scaled, the pooled error is mostly that of yellow and green, which vary
# most. To give the six an equal say, use `scale_y`.

# %%
simpls = pls(formula, oils, ncomp=2, scale=True, scale_y=True)
print(pd.DataFrame({name: simpls.cv[name].q2.loc[1] for name in senses}).round(2))

# %% The correlations of all variables with two factors, and the oils by their first letter
figure, (left, right) = plt.subplots(1, 2, figsize=(11, 4.5), layout="constrained")
simpls.plot("correlation", left)
simpls.plot("scores", right, color=oils["sample"].str[0].rename("origin"))
plt.show()

# %% [markdown]
# The first factor sets the glossy, transparent, yellow oils against those that are high in the
# chemical measures. The second mainly serves brown.
#
# ## SIMPLS and NIPALS
#
# For several responses there are two kinds of PLS. `deflate=True` gives NIPALS, as in
# scikit-learn. They share the first factor, and then part slightly.

# %%
nipals = pls(formula, oils, ncomp=2, scale=True, scale_y=True, deflate=True)
print((simpls.directions - nipals.directions).abs().max().round(3).to_string())

# %% [markdown]
# ## When there is nothing to find
#
# Linnerud's data has three exercises and three body measurements for 20 people. It is a common
# example for PLS, and its fit looks fair: 35% of the waist is explained by one factor.

# %%
club = datasets.load("linnerud")
body = cr("cbind(Weight, Waist, Pulse) ~ .", club, gamma=[0, 1, np.inf], scale=True, select="min")
print(body.at(gamma=1, ncomp=1).rsquared.round(2).to_string())
print(body.cv.q2.round(2))
print(body.permutation_test(199))

# %% [markdown]
# Held-out rows tell another story. The best Q² is 0.06, and shuffled responses often do as well.
# The same test on the oils:

# %%
print(fit.permutation_test(199))

# %% [markdown]
# ## Conclusion
#
# Chemistry explains about a third of what the panel sees in the oils, through one factor. That is
# real, and too little to replace the panel. Linnerud's exercises show no reliable link to the body
# measurements taken together. In both, the end of the continuum that fits best predicts worst.
