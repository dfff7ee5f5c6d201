# %% [markdown]
# # The continuum
#
# A factor t = Xc maximises R²(t, y) Var(t)^γ over unit vectors c. What does that one parameter
# do to a fit, and is the continuum continuous?
#
# ## Gamma, delta and eta

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from contreg import cpr, cr, datasets, ridge

hald = datasets.load("hald")
fit = cr("y ~ .", hald, gamma=0.5, ncomp=1, scale=True)

fits = [fit.at(gamma=gamma) for gamma in (0, 0.1, 0.5, 0.9, 1, 1.1, 2, np.inf)]
places = [(one.gamma, one.delta, one.eta) for one in fits]
print(pd.DataFrame(places, columns=["gamma", "delta", "eta"]).round(3))

# %% [markdown]
# The first direction is always that of a ridge regression, (X′X + δI)⁻¹X′y. Its constant δ rises
# from 0 at least squares to infinity at PLS. It returns from minus infinity, and ends at minus the
# largest eigenvalue, at the first principal component. η folds that path into [0, 1].
#
# ## The link to ridge
#
# One factor gives the slopes of ridge regression times 1 / (1 − γ), which here is 2.

# %%
shrunk = ridge("y ~ .", hald, delta=fit.delta, scale=True)
print((fit.std_params / shrunk.std_params).round(6).to_string())

# %% [markdown]
# Nor is there anything special in the criterion. Any function that increases in both R² and the
# variance picks some ridge direction.

# %%
own = cr("y ~ .", hald, criterion=lambda r2, var: r2 * np.log1p(var), ncomp=1, scale=True)
print(f"delta {own.delta:.2f}, gamma {own.gamma:.3f}")
print(np.allclose(own.params, fit.at(delta=own.delta).params))

# %% [markdown]
# ## Shrinkage factors
#
# Each method keeps a share of the least squares slope along each principal component.

# %%
models = {
    "ridge": shrunk.at(delta=0.2),
    "LSRR": fit.at(delta=0.2),
    "PLS, 2": fit.at(gamma=1, ncomp=2),
    "PCR, 3": fit.at(gamma=np.inf, ncomp=3),
}
print(pd.DataFrame({name: model.shrinkage for name, model in models.items()}).round(3))

# %% [markdown]
# All four give up most of the last component, the near-constant sum of the shares. Ridge stays
# below 1, and PCR keeps or drops. LSRR and PLS can also stretch a component, here the second
# threefold; the response has almost nothing along it, so that changes the fit little.
#
# ## The jump
#
# Below γ = 1 the criterion can have two peaks. When the lower one overtakes the higher, the fit
# jumps (Björkström and Sundberg 1996). On Hald's data the third factor does.

# %% The slopes and each factor's delta along gamma, broken at the jump
three = fit.at(ncomp=3)
print(three.jumps().round(3))

figure, (left, right) = plt.subplots(1, 2, figsize=(11, 4), layout="constrained")
three.plot("trace", left)
three.plot("delta", right)
plt.show()

# %% [markdown]
# Just below the jump the third factor chases the weak component, and the fit is nearly least
# squares. Just above, it is nearly PLS. No γ gives the fits in between; a fixed δ does.
#
# ## Two forms, and power regression
#
# A later factor can be a unit vector among the original predictors, which is the default, or among
# their residuals on the earlier factors. Continuum *power* regression is a third way between the
# same landmarks: it raises the singular values of X to the power γ, and runs PLS.

# %%
gasoline = datasets.load("gasoline")


def distances(gamma):
    default = cr("octane ~ .", gasoline, gamma, 3).std_params
    others = {
        "deflated": cr("octane ~ .", gasoline, gamma, 3, deflate=True).std_params,
        "power": cpr("octane ~ .", gasoline, gamma, 3).std_params,
    }
    return {
        name: np.linalg.norm(b - default) / np.linalg.norm(default) for name, b in others.items()
    }


table = pd.DataFrame({gamma: distances(gamma) for gamma in (0, 0.25, 0.5, 1, 2, np.inf)})
print(table.round(2))

# %% [markdown]
# ## Conclusion
#
# The three agree at least squares, PLS and PCR, and nowhere else, so a γ means little unless its
# form is named. Underneath, continuum regression is ridge regression with its length fitted again,
# and γ is a way to choose the ridge constant that can skip some values.
