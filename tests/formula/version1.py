"""Writes version1.json. Run it with release 0.1.0 of contreg first on the path."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

FORMULAS = [
    "y ~ . - t - id - day",
    "y ~ z + rowSums(cols(['x', 'z', 'k'])) + x - x",
    "y ~ snv(cols('nm900', 'nm904') + cols('nm930', 'nm934'))",
    "y ~ savgol(cols('nm*'), 5, 2, 1)",
    "y ~ I(cols('x', 'z') / max(cols('x', 'z'))) + I(x / x.std(0))",
    "y ~ factor(k, c(8, 6, 4)) + C(id) + C(dose)",
    "y ~ I(dose == 0.1) + I(dose > 0.1)",
    "y ~ I(k.astype(str) == '6.0') + I(t.dt.day.astype(str) == '2.0')",
    "y ~ I(o > 'low')",
    "y ~ z.notna() + I(x > 3 | z > 0) + own(z) + I(k in [4, 6])",
    "y ~ I(log(z) > 0) + I(log(z) != 0) + ifelse(log(z).between(0, 1), 1, x)",
    "y ~ x + (z - 1)",
    "y ~ t.dt.hour",
    "y ~ C(day)",
    "y ~ msc(cols('nm*')) + poly(x, 2) + bs(z, df=4) + cr(x, df=3) + scale(k):o",
]
ENV = {"own": lambda v: v.fillna(0) ** -1}


def training():
    rng = np.random.default_rng(0)
    wavelengths = [*range(900, 912, 2), *range(930, 942, 2)]
    spectra = pd.DataFrame(rng.uniform(1, 2, (9, 12)), columns=wavelengths).add_prefix("nm")
    return spectra.assign(
        y=np.arange(9.0),
        x=rng.uniform(1, 6, 9),
        z=np.arange(9) * 2 - 5,
        k=[4, 6, 8] * 3,
        id=10**18 + np.array([0, 1, 4096] * 3),
        dose=np.float32([0.1, 0.2, 0.05] * 3),
        o=pd.Categorical(["low", "mid", "high"] * 3, ["low", "mid", "high"], ordered=True),
        day=pd.to_datetime(["2020-01-01", "2020-01-02", "2020-01-05"] * 3),
        t=pd.date_range("2021-03-01 20:00", periods=9, freq="h", tz="Asia/Tokyo"),
    )


def new_rows(container):
    new = training().astype({"o": str})
    if container == "pandas":
        return new.assign(z=new.z.mask(new.index == 6), k=new.k.mask(new.index == 7))
    import polars

    return polars.from_pandas(new)


if __name__ == "__main__":
    from contreg.formula import model_frame

    cases = []
    for formula in FORMULAS:
        design = model_frame(formula, training(), env=ENV).design
        matrices = {
            name: design.matrix(new_rows(name))[0].tolist() for name in ("pandas", "polars")
        }
        cases.append(json.dumps({"design": design.to_dict(), **matrices}))
    Path(__file__).with_suffix(".json").write_text("[\n" + ",\n".join(cases) + "\n]\n")
