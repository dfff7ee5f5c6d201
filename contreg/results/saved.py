"""Models on disk: a zip archive of one JSON document and some NumPy arrays.

There is no pickle in it, so reading a file runs none of its code, and a file outlives changes to
the classes. `docs/saved-models.md` describes the format.
"""

from __future__ import annotations

import io
import json
import os
import uuid
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from contreg.formula import Design, dump_design, load_design
from contreg.inference.band import Band
from contreg.results.model import Equation, Model

_FORMAT, _VERSION = "contreg model", 1
_DOCUMENT = "model.json"
# The lengths of each array's axes: p predictors, q responses, and k that the record itself sets.
_SHAPES = {
    "equation": {"x_mean": "p", "y_mean": "q", "slopes": "pq", "directions": "kp"},
    "band": {"x_scale": "p", "axes": "kp", "along": "k", "sigma": "q"},
}
_RECORDS = {"equation": Equation, "band": Band}
_SCALARS = {"str": str, "int": int, "float": float}
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, OverflowError),
    *(LookupError, TypeError, ValueError),
)


class SavedModel(Model):
    """A model from `contreg.load`. It has `params`, `predict`, `transform` and `evaluate`."""

    _records: dict[str, Any]

    def __init__(self, design: Design, records: dict[str, Any]) -> None:
        self.__dict__.update(_design=design, _records=records)

    @property
    def _equation(self) -> Equation:
        return self._records["equation"]

    @property
    def _band(self) -> Band:
        if "band" not in self._records:
            raise ValueError(
                "This model was saved with intervals=False, so it has no record of its errors. "
                "Save it again from the fit, with intervals=True."
            )
        return self._records["band"]

    def _limits(
        self, X: np.ndarray, fit: np.ndarray, weights: np.ndarray, level: float, method: str
    ) -> np.ndarray:
        if method != "calibrated":
            raise ValueError(
                f"method={method!r} needs the training rows, which a saved model does not hold. "
                "Use the default method, or the fit itself."
            )
        return super()._limits(X, fit, weights, level, method)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to another file."""
        write(path, self._design, self._records)


def write(path: str | os.PathLike[str], design: Design, records: dict[str, Any]) -> None:
    """Replace the file at `path` in one step, so that a failure leaves the old one whole."""
    document = {"format": _FORMAT, "version": _VERSION, "design": dump_design(design)}
    arrays: dict[str, np.ndarray] = {}
    for name, record in records.items():
        values = dict(vars(record))
        arrays |= {f"{name}/{key}.npy": values.pop(key) for key in _SHAPES[name]}
        # As text, since JSON has no infinity and no NaN.
        document[name] = {key: str(value) for key, value in values.items()}
    target = Path(path).expanduser().resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"The folder {target.parent} does not exist. Create it first.")
    temporary = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with temporary.open("xb") as file:
            with zipfile.ZipFile(file, "w") as archive:
                archive.writestr(zipfile.ZipInfo(_DOCUMENT), json.dumps(document, allow_nan=False))
                for name, array in arrays.items():
                    with archive.open(name, "w", force_zip64=True) as member:
                        np.save(member, array, allow_pickle=False)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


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
        It predicts as the fit did, with the default intervals.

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
            archive = zipfile.ZipFile(file)
            document = json.loads(archive.read(_DOCUMENT))
            if document["format"] != _FORMAT or not document["version"] >= 1:
                raise ValueError("it is another kind of archive")
            known, state = document["version"] <= _VERSION, document.get("design")
            names = ["equation", *["band"] * ("band" in document)] if known else []
            records = {name: _read(archive, name, document) for name in names}
        except _DAMAGE as error:
            raise ValueError(
                f"{path} is damaged, or is not a saved contreg model ({error}). "
                "Copy it again, or write it anew with fit.save(path)."
            ) from error
    if not known:
        raise ValueError(
            f"{path} has format version {document['version']}, and this contreg reads up to "
            f"version {_VERSION}. Upgrade contreg."
        )
    return SavedModel(load_design(state, env, document["version"]), records)


def _read(archive: zipfile.ZipFile, name: str, document: dict[str, Any]) -> Any:
    values, design = {}, document["design"]
    sizes = {"p": len(design["predictors"]), "q": len(design["responses"])}
    for field in fields(_RECORDS[name]):
        if field.name not in _SHAPES[name]:
            values[field.name] = _SCALARS[str(field.type)](document[name][field.name])
            continue
        # Reading a member whole checks its CRC before anything trusts its header.
        member = io.BytesIO(archive.read(f"{name}/{field.name}.npy"))
        array, axes = (
            np.lib.format.read_array(member, allow_pickle=False),
            _SHAPES[name][field.name],
        )
        shape = tuple(map(sizes.setdefault, axes, array.shape))
        if (array.ndim, array.shape, array.dtype.kind) != (len(axes), shape, "f"):
            raise ValueError(f"{field.name} does not fit the formula")
        if not np.isfinite(array).all():
            raise ValueError(f"{field.name} is not finite")
        values[field.name] = array
    return _RECORDS[name](**values)
