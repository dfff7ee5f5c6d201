# %% [markdown]
# # Calibrating spectra
#
# We want the fat content of meat from 100 near-infrared absorbances, recorded on a Tecator
# Infratec Food and Feed Analyzer. Some rows are copies of others, and a copy in the training set
# would flatter the test set, so they go first.

# %%
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt

import contreg
from contreg import calibrate, compare, datasets, pls, ridge

meat = datasets.load("tecator")
meat = meat[~meat.drop(columns="subset").duplicated()]
train, test = meat.query("subset != 'test'"), meat.query("subset == 'test'")
print(len(train), "rows to train on, and", len(test), "to test on")

# %% [markdown]
# ## The pretreatment matters more than the method
#
# The raw spectra differ mostly in their level, which comes from the scattering of light. SNV and a
# derivative take that away, and the fat shows.

# %% The spectra before and after a pretreatment, coloured by their fat content
formulas = {
    "raw": "fat ~ cols('ch*')",
    "SNV": "fat ~ snv(cols('ch*'))",
    "SNV, slope": "fat ~ savgol(snv(cols('ch*')), 7, deriv=1)",
}
figure, axes = plt.subplots(1, 2, figsize=(10, 3.8), layout="constrained")
for name, ax in zip(["raw", "SNV, slope"], axes, strict=True):
    pls(formulas[name], train, ncomp=3).plot("spectra", ax, color="fat").set_title(name)
plt.show()

# %%
methods = compare(formulas, train, methods=["ridge", "CR", "PLS", "PCR"], cv=10, progress=False)
print(methods.table["rmsep"].unstack(sort=False).round(1))

# %% [markdown]
# The rows of that table differ more than its columns. We could go on trying pretreatments and
# ranges of wavelengths by hand, but the winner of a long search is partly lucky, and its error is
# too small.
#
# ## Averaging instead of choosing
#
# `calibrate` takes the raw spectra, fits about a hundred pretreatments and ranges, and averages
# them by their held-out errors. The error that it reports comes from redoing all of that without
# the rows that are then predicted.

# %% Where the weight of the calibration lies, and how well it predicts
fit = calibrate("fat ~ cols('ch*')", train, progress=False)
print(f"{len(fit.members)} members, RMSEP {fit.cv.rmsep:.1f}")
fit.plot()
plt.show()

# %% [markdown]
# `fit.summary()` has the same in tables. The residuals bend: absorbance is not linear in fat over
# so wide a range. `nonlinear=True` adds members with a Gaussian kernel, which get weight only if
# they earn it.

# %% With kernels among the members, the bend is gone
curved = calibrate("fat ~ cols('ch*')", train, nonlinear=True, progress=False)
print(f"{len(curved.members)} members, RMSEP {curved.cv.rmsep:.1f}")
curved.plot()
plt.show()

# %% [markdown]
# ## The test set

# %%
models = {"ridge": ridge("fat ~ cols('ch*')", train), "calibrate": fit, "nonlinear": curved}
for name, model in models.items():
    limits = model.predict(test, interval="prediction")
    inside = test["fat"].between(limits["lower"], limits["upper"]).sum()
    rmsep = model.evaluate(test)["rmsep"]
    print(f"{name:10} RMSEP {rmsep:.1f}, and {inside} of {len(test)} in their 95% intervals")

# %% [markdown]
# ## A few wavelengths
#
# A cheap instrument measures only a few wavelengths. `keep` selects them anew in each fold, so the
# error allows for the selection, and the plot shows how steady that is. Here it is on the 401
# wavelengths of the gasoline spectra.

# %% How often each wavelength of the gasoline spectra was among the five that were kept
gasoline = datasets.load("gasoline")
few = pls("octane ~ .", gasoline, keep=5, progress=False)
every = pls("octane ~ .", gasoline, cv=10)
print(f"RMSEP {few.cv.chosen['rmsep']:.2f} with five, and {every.cv.chosen['rmsep']:.2f} with all")
few.plot("kept")
plt.show()

# %% [markdown]
# Neighbouring wavelengths stand in for each other, so it is the bands that count.
#
# ## Saving the model
#
# The linear members merge into one vector of slopes on the raw spectrum and one on its SNV, so the
# file is small, and holds no training rows and no code. A model with kernels does hold its training
# spectra, and `save` then says so.

# %%
with tempfile.TemporaryDirectory() as folder:
    fit.save(Path(folder, "fat.contreg"))
    model = contreg.load(Path(folder, "fat.contreg"))
print(model.predict(test.head(3), interval="prediction").round(0))

# %% [markdown]
# ## Conclusion
#
# One call cut the error of ridge regression to about a quarter, and reported an error that the test
# set bore out. Here the kernels earned most of the gain. On spectra that are linear in the response
# they change little, and the gain comes from the pretreatments and the ranges.
