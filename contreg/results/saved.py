"""Models on disk: a zip archive of one JSON document and some NumPy arrays.

There is no pickle in it, so reading a file runs none of its code, and a file outlives changes to
the classes. `docs/saved-models.md` describes the format.
"""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from contreg.calibration.expansion import ExpandedDesign, Expansion
from contreg.core.discriminant import Classifier
from contreg.formula import dump_design, load_design
from contreg.inference.alarm import Alarm
from contreg.inference.anchor import Anchor
from contreg.inference.band import Band
from contreg.inference.check import Check
from contreg.results.adjustment import adjusted
from contreg.results.archive import DAMAGE, Archive, write_archive
from contreg.results.model import Model
from contreg.results.predictor import Equation
from contreg.results.saved_expansion import dump_expansion, load_expansion
from contreg.results.stored import Stored
from contreg.studies import warn

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_FORMAT, _VERSION = "contreg model", 2
# Each record's class, and its field in `Stored`. All but the equation are optional.
_RECORDS: dict[str, tuple[Any, str]] = {
    "equation": (Equation, "equation"),
    "band": (Band, "kept_band"),
    "anchor": (Anchor, "anchor"),
    "check": (Check, "kept_check"),
    "alarm": (Alarm, "alarm"),
    "classifier": (Classifier, "classifier"),
}
# The lengths of each array's axes: p predictors, of which f are the formula's own, q responses,
# t = p + 1 terms, and d = 2 distances. The record itself sets the others: k and u are at most 2t,
# and g is 1 or q.
_SHAPES = {
    "equation": {"x_mean": "p", "y_mean": "q", "slopes": "pq", "directions": "kp"},
    "band": {
        "basis": "up",
        "parts": "up",
        "x_scale": "p",
        "axes": "kp",
        "along": "k",
        "sigma": "q",
    },
    "anchor": {"shift": "pq", "effects": "gkt", "sigma": "q"},
    "check": {
        "low": "f",
        "high": "f",
        "x_scale": "f",
        "axes": "kf",
        "spreads": "k",
        "middles": "d",
        "widths": "d",
        "rarities": "j",
        "cutoffs": "j",
        "sigma": "q",
    },
    "alarm": {"probes": "fa", "centre": "a", "reach": "a"},
    "classifier": {"weights": "qq", "constants": "q", "priors": "q"},
}
# Version 1 had no unshrunk terms, gave new rows weight 1, and allowed for no bias in the mean.
_BAND_OF_VERSION_1 = {"typical": "1.0", "bias": "0.0", "doubt": "0.0"}
_MAY_BE_UNDEFINED = {"gamma", "delta", "eta"}
_HOLDS_ROWS = (
    "A model with a kernel holds the predictors of its training rows, and so does this file. "
    "Share it only with those who may see them."
)


class Deployable(Model):
    """A model that can be carried to another instrument."""

    def adjust(self, new: Any, *, slope: bool = False) -> SavedModel:
        """Correct the predictions for another instrument, from a few samples measured on it.

        Parameters
        ----------
        new : DataFrame
            Predictors and reference values, with one row for each sample.
        slope : bool
            Whether to correct the slope as well as the bias. That takes more samples, which
            should span the range of the response.

        Returns
        -------
        SavedModel
            For the other instrument alone. Its intervals come from its errors on `new`, and so are
            wide if those are few. Its `diagnostics` takes rows like `new` to be ordinary.

        Examples
        --------
        >>> from contreg import datasets, pls
        >>> gasoline = datasets.load("gasoline")
        >>> fit = pls("octane ~ .", gasoline[:40], ncomp=3)
        >>> other = gasoline[40:].assign(octane=gasoline["octane"] + 2)
        >>> print(round(fit.evaluate(other)["bias"]))
        -2
        >>> print(round(fit.adjust(other[:8]).evaluate(other[8:])["bias"]))
        0
        """
        return SavedModel._of(adjusted(self._predictor, new, slope))


class SavedModel(Deployable):
    """A model without its training rows, from `contreg.load` or from `adjust`."""

    _predictor: Stored

    def plot(
        self,
        kind: Literal["prediction", "outliers", "contributions"] = "outliers",
        ax: Axes | None = None,
        *,
        new: Any = None,
        response: str | None = None,
        row: Any = None,
    ) -> Axes:
        """Draw the rows of `new`, as `Result.plot` does."""
        from contreg.plots import checks

        return checks.plot(self, kind, ax, checks.PlotOptions(response, new=new, row=row))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to another file."""
        write(path, self._predictor)


def write(path: str | os.PathLike[str], model: Stored) -> None:
    document: dict[str, Any] = {"format": _FORMAT, "version": _VERSION}
    arrays: dict[str, np.ndarray] = {}
    design = model.design
    if design.holds_rows:
        warn([_HOLDS_ROWS])
    if isinstance(design, ExpandedDesign):
        document["expansion"], arrays = dump_expansion(design.expansion)
        design = design.plain
    document["design"] = dump_design(design)
    for name, (_, field) in _RECORDS.items():
        if (record := getattr(model, field)) is not None:
            values = dict(vars(record))
            arrays |= {f"{name}/{key}": values.pop(key) for key in _SHAPES[name]}
            # As text, since JSON has no infinity and no NaN.
            document[name] = {key: str(value) for key, value in values.items()}
    write_archive(Path(path).expanduser(), json.dumps(document, allow_nan=False), arrays)


def load(path: str | os.PathLike[str], env: Mapping[str, Any] | None = None) -> SavedModel:
    """Read a model that `save` wrote. No code from the file is run.

    Parameters
    ----------
    path : str or path
    env : mapping, optional
        Functions of your own that the formula calls, by name. Constants are in the file.

    Returns
    -------
    SavedModel
        It predicts as the fit did, with the default intervals, and has its `diagnostics`.

    Examples
    --------
    >>> import tempfile
    >>> from contreg import datasets, load, pls
    >>> hald = datasets.load("hald")
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     pls("y ~ .", hald, ncomp=2, scale=True).save(f"{folder}/cement.contreg")
    ...     model = load(f"{folder}/cement.contreg")
    >>> model.params.round(3).tolist()
    [85.402, 1.272, 0.282, -0.132, -0.383]
    """
    with Path(path).expanduser().open("rb") as file:
        try:
            archive = Archive.open(file)
            document = archive.document()
            version = _version(document)
            if version <= _VERSION:
                expansion = _read_expansion(archive, document)
                records = _read_records(archive, document, expansion)
        except DAMAGE as error:
            fault = f"it lacks {error}" if isinstance(error, KeyError) else error
            raise ValueError(
                f"{path} is damaged, or is not a saved contreg model ({fault}). "
                "Copy it again, or write it anew with fit.save(path)."
            ) from error
    if version > _VERSION:
        raise ValueError(
            f"{path} has format version {version}, and this contreg reads up to "
            f"version {_VERSION}. Upgrade contreg."
        )
    design = load_design(document["design"], env, version)
    if expansion is not None:
        design = ExpandedDesign.of(design, expansion)
    return SavedModel._of(Stored(design, **records))


def _version(document: Any) -> int:
    if not isinstance(document, dict) or document.get("format") != _FORMAT:
        raise ValueError("it is another kind of archive")
    if type(document["version"]) is not int or document["version"] < 1:
        raise ValueError(f"{document['version']!r:.20} is no format version")
    return document["version"]


def _read_expansion(archive: Archive, document: dict[str, Any]) -> Expansion | None:
    if "expansion" not in document:
        return None
    return load_expansion(document["expansion"], archive, len(document["design"]["predictors"]))


def _read_records(
    archive: Archive, document: dict[str, Any], expansion: Expansion | None
) -> dict[str, Any]:
    """Those that the file has, by their fields in `Stored`."""
    own, q = (len(document["design"][side]) for side in ("predictors", "responses"))
    p = own if expansion is None else expansion.width
    records = {}
    for name, (record, place) in _RECORDS.items():
        if name != "equation" and name not in document:
            continue
        scalars, values = document[name], dict[str, Any]()
        if name == "band" and document["version"] == 1:
            scalars = scalars | _BAND_OF_VERSION_1
            values = dict.fromkeys(["basis", "parts"], np.empty((0, p)))
        sizes = {"p": p, "q": q, "t": p + 1, "f": own, "d": 2}
        for field in fields(record):
            if field.name not in _SHAPES[name]:
                values[field.name] = _scalar(field.name, str(field.type), scalars[field.name])
            elif field.name not in values:
                values[field.name] = _array(archive, name, field.name, sizes)
        records[place] = record(**values)
    return records


def _scalar(name: str, kind: str, text: Any) -> str | float:
    if not isinstance(text, str):
        raise ValueError(f"{name} is not text")
    if kind == "str":
        return text
    value = int(text) if kind == "int" else float(text)
    if name in _MAY_BE_UNDEFINED:
        return value
    must_be_positive, is_a_share = name in ("dof", "typical"), name in ("bias", "doubt")
    if not 0 <= value < np.inf or (must_be_positive and value == 0) or (is_a_share and value > 1):
        raise ValueError(f"{name} is {value}, which it cannot be")
    return value


def _array(archive: Archive, record: str, name: str, sizes: dict[str, int]) -> np.ndarray:
    """Read an array, once its header has shown the right size. That settles the `sizes` it has."""
    axes, member = _SHAPES[record][name], f"{record}/{name}"
    shape = archive.shape(member)
    expected = tuple(map(sizes.setdefault, axes, shape))
    too_long = max(sizes.get("k", 0), sizes.get("u", 0)) > 2 * sizes["t"]
    if (
        len(shape) != len(axes)
        or shape != expected
        or too_long
        or sizes.get("g", 1) not in (1, sizes["q"])
    ):
        raise ValueError(f"{name} does not fit the formula")
    array = archive.array(member)
    if not np.isfinite(array).all():
        raise ValueError(f"{name} is not finite")
    if name in ("x_scale", "along", "sigma", "reach") and np.any(array < 0):
        raise ValueError(f"{name} is negative")
    if name in ("spreads", "widths", "priors") and np.any(array <= 0):
        raise ValueError(f"{name} is not positive")
    return array
