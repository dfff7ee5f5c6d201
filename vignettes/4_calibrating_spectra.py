# %% [markdown]
# # Calibrating spectra
#
# We want the fat content of meat from 100 near-infrared absorbances, recorded on a Tecator
# Infratec Food and Feed Analyzer. Some rows are copies of others, and a copy in the training set
# would flatter any validation, so they go first.

# %%
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt

import contreg
from contreg import compare, cr, datasets, pls

meat = datasets.load("tecator")
meat = meat[~meat.drop(columns="subset").duplicated()]
train, test = meat.query("subset != 'test'"), meat.query("subset == 'test'")
print(len(train), "rows to train on, and", len(test), "to test on")

# %% [markdown]
# ## Pretreatment
#
# Pretreatments go in the formula, so that each fold and each new sample gets the same treatment.
# `compare` judges every formula under every method, on the same folds.

# %% The cross-validated error of each pretreatment under each method
formulas = {
    "raw": "fat ~ cols('ch*')",
    "MSC": "fat ~ msc(cols('ch*'))",
    "SNV": "fat ~ snv(cols('ch*'))",
    "2nd derivative": "fat ~ savgol(cols('ch*'), 11, 2, deriv=2)",
    "both": "fat ~ snv(savgol(cols('ch*'), 11, 2, deriv=2))",
}
methods = compare(formulas, train, cv=10, progress=False)
print(methods.table["rmsep"].unstack(sort=False).round(2))
methods.plot()
plt.show()

# %% [markdown]
# Least squares aside, the methods are within 0.2 of each other. The pretreatments differ by a
# factor of three. A second derivative followed by SNV wins.
#
# ## Choosing the model

# %% Overview of the chosen calibration
fit = cr(formulas["both"], train, cv=10)
print(fit.summary())
fit.plot()
plt.show()

# %% [markdown]
# The error of a model that won a search is a little too small. Nested validation repeats the
# search without the rows that it then predicts.

# %%
print(fit.nested_cv())

# %% [markdown]
# ## The test set
#
# The test set also took no part in choosing the pretreatment.

# %%
print(fit.evaluate(test).round(2).to_string())
limits = fit.predict(test, interval="prediction")
inside = test["fat"].between(limits["lower"], limits["upper"])
print(f"{inside.sum()} of {len(test)} lie in their 95% intervals")

# %% [markdown]
# ## Outliers, and samples unlike the calibration
#
# Hotelling's T² measures distance within the space of the factors, and Q the distance from it.
# Neither needs the response. They say most with a few factors that describe the spectra well, so
# we use PLS, here on the gasoline spectra.

# %% Q against T² for the gasoline calibration
gasoline = datasets.load("gasoline")
octane = pls("octane ~ .", gasoline.iloc[:50], ncomp=3)
octane.plot("outliers")
plt.show()

# %%
new = octane.diagnostics(gasoline.iloc[50:], level=0.99)
print(new[["t2", "t2_limit", "q", "q_limit"]].round(3))

# %% [markdown]
# A row or two of 50 beyond a 95% limit are to be expected, though row 14 is far enough out to
# deserve a look. But all ten later samples exceed the 99% limit of Q: their spectra vary in a way
# that the first 50 do not. Their predictions happen to be good, yet the calibration gave no ground
# to count on that.
#
# ## Saving the model
#
# The file has the formula with its pretreatment, the coefficients and the intervals. It has no
# training rows and no code.

# %%
with tempfile.TemporaryDirectory() as folder:
    fit.save(Path(folder, "fat.contreg"))
    model = contreg.load(Path(folder, "fat.contreg"))
print(model.predict(test.head(3), interval="prediction").round(1))

# %% [markdown]
# ## Conclusion
#
# The spectra give the fat content to 0.8 percentage points, by nested validation and on the test
# set alike. The pretreatment earned that, and the choice of method hardly mattered.
