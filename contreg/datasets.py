"""Example data: eight classic problems with collinear predictors.

The CSV files come with a README that gives each one's source, terms and columns. That page
has to travel with the data anyway, so the descriptions shown here are read from it.
"""

import re
from pathlib import Path

import pandas as pd

from contreg.hints import did_you_mean

__all__ = ["describe", "listing", "load", "names"]


class _Text(str):
    """A string that a prompt or a notebook shows as a page, without quotes and escapes."""

    def __repr__(self) -> str:
        return str(self)


def names() -> list[str]:
    """Return the names that `load` and `describe` accept.

    Examples
    --------
    >>> names()
    ['gasoline', 'hald', 'linnerud', 'longley', 'oliveoil', 'prostate', 'tecator', 'wine']
    """
    return list(_descriptions())


def listing() -> pd.DataFrame:
    """Tabulate the data sets.

    Returns
    -------
    DataFrame
        Indexed by name, with the numbers of ``rows`` and ``columns``, a ``title``, and a
        ``formula`` to start from.

    Examples
    --------
    >>> listing().loc[["gasoline", "hald"], ["rows", "columns", "formula"]]
              rows  columns     formula
    name
    gasoline    60      402  octane ~ .
    hald        13        5       y ~ .
    """
    records = {
        name: (*load(name).shape, text.splitlines()[0], re.findall(r"Formula: `(.+)`", text)[0])
        for name, text in _descriptions().items()
    }
    columns = ["rows", "columns", "title", "formula"]
    return pd.DataFrame.from_dict(records, orient="index", columns=columns).rename_axis("name")


def load(name: str) -> pd.DataFrame:
    """Read a data set.

    Parameters
    ----------
    name : str
        One of `names`.

    Returns
    -------
    DataFrame
        A new frame at every call, so it is safe to edit.

    Examples
    --------
    >>> load("hald").head(2)
       x1  x2  x3  x4     y
    0   7  26   6  60  78.5
    1   1  29  15  52  74.3
    """
    _check(name)
    # read_csv stores each column apart. The copy joins those of a type into one block; without
    # it, a spectrum is slow to slice, and pandas warns of fragmentation when a column is added.
    return pd.read_csv(_folder() / f"{name}.csv").copy()


def describe(name: str) -> str:
    """Say what a data set holds, where it comes from and on what terms.

    Parameters
    ----------
    name : str
        One of `names`.

    Returns
    -------
    str
        A few lines of Markdown.

    Examples
    --------
    >>> describe("hald")
    Heat given off by setting cement, and its composition.
    <BLANKLINE>
    - Formula: `y ~ .`
    ...
    """
    _check(name)
    return _Text(_descriptions()[name])


def _folder() -> Path:
    # An installed wheel has the data inside the package; a clone has it beside the package.
    package = Path(__file__).parent
    return package / "data" if (package / "data").is_dir() else package.parent / "data"


def _descriptions() -> dict[str, str]:
    sections = (_folder() / "README.md").read_text(encoding="utf-8").split("\n## ")[1:]
    return dict(section.strip().split("\n\n", 1) for section in sections)


def _check(name: str) -> None:
    known = names()
    if name not in known:
        hint = did_you_mean(str(name), known)
        raise ValueError(f"There is no data set {name!r}.{hint} Choose from {', '.join(known)}.")
