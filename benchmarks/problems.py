"""The real data sets of the benchmarks, each with its usual formula.

Those that are not shipped are read from a folder, or written out by R where that is installed.
docs/benchmarks.md gives the sources of the files.
"""

import io
import shutil
import subprocess
from pathlib import Path

import pandas as pd

import contreg

Problem = tuple[str, pd.DataFrame]

# Each file's responses, and its columns that are neither those nor predictors.
FILES = {
    "cookie": (["fat", "sucrose", "dry_flour", "water"], ["train", "outlier"]),
    "corn_m5": (["moisture", "oil", "protein", "starch"], []),
    "corn_mp5": (["moisture", "oil", "protein", "starch"], []),
    "wheat": (["protein"], []),
    "mash": (["Glucose", "Ethanol"], []),
    "cassava": (["tbc"], ["set", "year"]),
    "peach": (["Brix"], []),
    "octane": (["octane"], []),
    "pac": (["ri"], []),
    "fearn": (["protein"], ["train"]),
    "hitters": (["Salary"], ["Player"]),
}
OF_R = {
    "mtcars": ("mtcars", "mpg ~ ."),
    "swiss": ("swiss", "Fertility ~ ."),
    "ChickWeight": ("ChickWeight", "weight ~ Time * factor(Diet)"),
    "birthwt": ("MASS::birthwt", "bwt ~ . - low - race + factor(race)"),
    "Cars93": ("MASS::Cars93[c(5, 7, 8, 10, 12:15, 17:22, 25, 26)]", "Price ~ ."),
    "cpus": ("MASS::cpus[2:8]", "log(perf) ~ ."),
    "Boston": ("MASS::Boston", "medv ~ ."),
    "UScrime": ("MASS::UScrime", "y ~ ."),
}


def read(folder: Path, name: str, response: str | None = None) -> Problem:
    """One response of a file, by default its first, followed by all its predictors."""
    (responses, others), frame = FILES[name], pd.read_csv(folder / f"{name}.csv").copy()
    response = response or responses[0]
    predictors = frame.columns.drop(responses + others)
    return f"{response} ~ .", frame[[response, *predictors]].dropna()


def from_files(folder: Path | None) -> dict[str, Problem]:
    """Every response of every file that is in the folder."""
    present = [name for name in FILES if folder and (folder / f"{name}.csv").exists()]
    return {f"{name}: {y}": read(folder, name, y) for name in present for y in FILES[name][0]}


def shipped() -> dict[str, Problem]:
    """Those with a numeric response."""
    formulas = contreg.datasets.listing()["formula"].drop("wine")
    return {name: (formula, contreg.datasets.load(name)) for name, formula in formulas.items()}


def of_r() -> dict[str, Problem]:
    """Ordinary tables in mixed units."""
    if not shutil.which("Rscript"):
        return {}
    problems = {}
    for name, (table, formula) in OF_R.items():
        text = subprocess.check_output(["Rscript", "-e", f"write.csv({table}, row.names = FALSE)"])
        problems[name] = formula, pd.read_csv(io.BytesIO(text))
    return problems


def without_repeats(frame: pd.DataFrame) -> pd.DataFrame:
    """A spectrum's copy in the training set would reward overfitting on the test set."""
    numbers = frame.select_dtypes("number")
    return frame[~numbers.duplicated()] if numbers.shape[1] > 50 else frame
