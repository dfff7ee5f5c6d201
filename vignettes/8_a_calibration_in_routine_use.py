# %% [markdown]
# # A calibration in routine use
#
# We follow a calibration for the octane number of gasoline from its split to the day on which it
# refuses a sample. The spectra are real, and the faults are our own.
#
# ## Split
#
# Kennard and Stone's algorithm picks training rows that span the spectra, so that the model is
# valid over as wide a range as the data allow.

# %%
import tempfile
import warnings
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import contreg

gasoline = contreg.datasets.load("gasoline")
formula, channels = "octane ~ .", gasoline.columns.drop("octane")
train, test = contreg.split(gasoline, formula, test_size=1 / 3)
print(len(train), "rows to train on, and", len(test), "to test on")

# %% [markdown]
# ## Look at the training rows
#
# Suppose that the first reference value was typed 3 too high. Each row is judged by a fit that did
# not see it, so the model cannot hide the mistake by bending towards it.

# %%
train.loc[train.index[0], "octane"] += 3
plain = contreg.pls(formula, train)
rows = plain.diagnostics(level=0.99).query("outlier")
print(rows[["reason", "held_out", "held_out_limit"]].round(2))

# %% [markdown]
# Such a row is best looked up and corrected. If that cannot be done, `robust=True` sets it aside.

# %%
fit = contreg.pls(formula, train, robust=True, progress=False)
for name, model in {"plain": plain, "robust": fit}.items():
    print(f"{name}: test RMSEP {model.evaluate(test)['rmsep']:.2f}")

# %% [markdown]
# ## Test
#
# Small p-values would say that the predictions need a correction of their bias or their slope.

# %% The test set beside the training rows: their predictions, and their distances
print(fit.evaluate(test).round(2).to_string())
figure, axes = plt.subplots(1, 2, figsize=(10, 4.2), layout="constrained")
fit.plot("prediction", axes[0], new=test)
fit.plot("outliers", axes[1], new=test)
plt.show()

# %% [markdown]
# ## Deploy
#
# The saved model takes its check along. Of today's four samples, the third has a spike in one
# channel, and the fourth was exported as reflectance in per cent.

# %%
with tempfile.TemporaryDirectory() as folder:
    fit.save(Path(folder, "octane.contreg"))
    model = contreg.load(Path(folder, "octane.contreg"))

today = test[channels].iloc[:4].set_axis(["A", "B", "C", "D"])
today.loc["C", "nm1200"] += 0.2
today.loc["D"] = 100 * 10 ** -today.loc["D"]

with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always")
    report = model.predict(today, interval="prediction").round(1)
for warning in caught:
    print(warning.message)
print(report.join(model.diagnostics(today, level=0.99)["reason"]))

# %% [markdown]
# Sample C has a prediction that could pass for true, and only `diagnostics` shows that it should
# not be reported. The contributions say where to look.

# %% One channel accounts for the distance of the sample that is refused
model.plot("contributions", new=today, row="C")
plt.show()

# %% [markdown]
# ## A second instrument
#
# We imitate one by adding a gentle ripple to the test spectra. The model refuses them, and rightly
# so. Six reference samples correct its bias, and teach the check what is ordinary there.

# %%
second = test.sample(frac=1, random_state=0)
second[channels] += 0.02 * np.sin(np.arange(len(channels)) / 10)
references, later = second[:6], second[6:]
for name, one in {"as it was": model, "adjusted": model.adjust(references)}.items():
    refused = one.diagnostics(later[channels], level=0.99)["outlier"].sum()
    print(f"{name}: RMSEP {one.evaluate(later)['rmsep']:.2f}, {refused} of {len(later)} refused")
