"""Models that outlive their process and their training data."""

import copy
import io
import json
import pickle
import subprocess
import sys
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

from cases import DATA, FORMULAS, METHODS
from contreg import cr, pls
from contreg.results.saved import load

HALD = DATA["hald"]
FIXTURE = Path(__file__).with_name("version1.contreg")
FIXTURE_FORMULA = "log(y) ~ scale(x1) + poly(x2, 2) + factor(x3 > 8) + I(x4 / 100)"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.contreg"


def rewrite(path, change):
    """Let `change` edit the archive's members, with the JSON document parsed."""
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    document = json.loads(members.pop("model.json"))
    change(document, members)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in {"model.json": json.dumps(document), **members}.items():
            archive.writestr(name, content)


def npy(array):
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


@pytest.mark.parametrize("name", METHODS)
@pytest.mark.parametrize("data", ["hald", "oliveoil"])
def test_copies_of_every_kind_predict_the_same(name, data, path):
    rows = DATA[data]
    fit = METHODS[name](
        FORMULAS[data], rows, scale=True, weights=np.linspace(1, 2, len(rows)), cv=3
    )
    fresh = pickle.loads(pickle.dumps(fit))
    fit.save(path)
    load(path).save(path)
    _ = fit.bse
    copies = [fresh, load(path)]
    for model in fit, load(path):
        copies += [pickle.loads(pickle.dumps(model)), copy.deepcopy(model)]
    for model in copies:
        assert repr(model) == repr(fit)
        assert_allclose(model.params, fit.params, rtol=1e-12)
        assert_allclose(model.evaluate(rows), fit.evaluate(rows), atol=1e-12)
        assert_frame_equal(model.transform(rows), fit.transform(rows))
        for interval in "prediction", "confidence":
            assert_frame_equal(*(m.predict(rows, interval=interval) for m in (model, fit)))


@pytest.mark.parametrize(("formula", "ncomp"), [("y ~ .", 0), ("y ~ . - 1", 0), ("y ~ . - 1", 2)])
def test_no_factors_and_no_intercept(formula, ncomp, path):
    fit = pls(formula, HALD, ncomp)
    fit.save(path)
    assert_frame_equal(*(m.predict(HALD, interval="prediction") for m in (load(path), fit)))


def test_a_new_process_needs_nothing_from_this_one(path):
    power = 1.5  # noqa: F841
    fit = cr("y ~ I(x1**power) + scale(x2) + x3", HALD)
    fit.save(path)
    code = (
        "import sys, contreg; hald = contreg.datasets.load('hald');"
        "print(contreg.load(sys.argv[1]).predict(hald, interval='prediction').values.tolist())"
    )
    shown = subprocess.run([sys.executable, "-c", code, path], capture_output=True, check=True)
    assert_allclose(json.loads(shown.stdout), fit.predict(interval="prediction"), rtol=1e-12)


def test_the_users_function_must_be_handed_in(path):
    env = {"halve": lambda x: x / 2}
    fit = pls("y ~ halve(x1) + x2", HALD, 1, env=env)
    fit.save(path)
    with pytest.raises(ValueError, match="halve.*env="):
        load(path)
    assert_allclose(load(path, env).predict(HALD), fit.fittedvalues)


def test_a_file_of_version_1_still_loads():
    """The file holds least squares, so that its intervals have a right answer."""
    model, fit = load(FIXTURE), cr(FIXTURE_FORMULA, HALD, gamma=0, ncomp=1)
    assert (model.formula, model.gamma, model.ncomp) == (FIXTURE_FORMULA, 0, 1)
    assert_frame_equal(*(m.predict(HALD, interval="prediction") for m in (model, fit)), rtol=1e-9)


def test_the_file_of_wide_data_does_not_span_its_rows(path):
    data = DATA["gasoline"]
    cr("octane ~ .", data, gamma=0, ncomp=1).save(path)
    with np.load(path, allow_pickle=False) as archive:
        arrays = [archive[name] for name in archive if name != "model.json"]
    assert not any({59, 60} & set(array.shape) for array in arrays)
    kept = np.vstack([np.reshape(array, (-1, 401)) for array in arrays if 401 in array.shape])
    X = data.drop(columns="octane").to_numpy()
    missed = X.T - kept.T @ np.linalg.lstsq(kept.T, X.T)[0]
    assert np.abs(missed).max(axis=0).min() > 10 * 1e-6  # the data has six decimals


def test_what_a_loaded_model_cannot_do(path):
    pls("y ~ .", HALD, 2).save(path, intervals=False)
    model = load(path)
    with pytest.raises(ValueError, match="no training rows"):
        model.predict()
    with pytest.raises(ValueError, match="intervals=True"):
        model.predict(HALD, interval="prediction")
    with pytest.raises(ValueError, match="needs the training rows"):
        model.predict(HALD, interval="prediction", method="cv+")
    with pytest.raises(AttributeError, match="read-only"):
        model.ncomp = 3


def test_a_failed_save_leaves_the_old_file(path, monkeypatch):
    fit = pls("y ~ .", HALD, 2)
    fit.save(path)

    def full(*_, **__):
        raise OSError("No space left on device")

    monkeypatch.setattr(np, "save", full)
    with pytest.raises(OSError, match="No space"):
        fit.at(ncomp=3).save(path)
    assert load(path).ncomp == 2
    assert list(path.parent.iterdir()) == [path]
    with pytest.raises(FileNotFoundError, match="folder .*absent"):
        fit.save(path.parent / "absent" / "model")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d, m: d.update(version=3, equation=None), "version 3.*Upgrade"),
        (lambda d, m: d.update(format="other"), "not a saved contreg model"),
        (lambda d, m: d["equation"].pop("ncomp"), "damaged"),
        (lambda d, m: d["design"].pop("right"), "damaged"),
        (lambda d, m: m.pop("band/axes.npy"), "damaged"),
        (lambda d, m: m.update({"equation/slopes.npy": npy(np.ones((3, 1)))}), "slopes does not"),
        (lambda d, m: m.update({"equation/y_mean.npy": npy([np.nan])}), "not finite"),
        (lambda d, m: m.update({"equation/y_mean.npy": npy([{}])}), "damaged.*not floats"),
        (lambda d, m: d.update(version=1.5), "1.5 is no format version"),
        (lambda d, m: d.update(version=True), "True is no format version"),
        (lambda d, m: d["band"].update(dof="nan"), "dof is nan"),
        (lambda d, m: d["band"].update(centre="-1"), "centre is -1"),
        (lambda d, m: d["band"].update(across=None), "across is not text"),
        (lambda d, m: m.update({"band/sigma.npy": npy([-1.0])}), "sigma is negative"),
        (
            lambda d, m: m.update(
                {"band/sigma.npy": npy([1.0]).replace(b"(1,), }    ", b"(99999,), }")}
            ),
            "header of band/sigma",
        ),
        (
            lambda d, m: m.update({"band/sigma.npy": npy([1.0]).replace(b"(1,)", b"((1,")}),
            "damaged",
        ),
        (
            lambda d, m: m.update({"equation/directions.npy": npy(np.ones((99, 4)))}),
            "directions does not",
        ),
    ],
)
def test_a_wrong_file_is_refused(change, message, path):
    pls("y ~ .", HALD, 2).save(path)
    rewrite(path, change)
    with pytest.raises(ValueError, match=message):
        load(path)


def test_damaged_bytes_never_change_a_prediction(path):
    whole, rng, refused = FIXTURE.read_bytes(), np.random.default_rng(0), 0
    expected = load(FIXTURE).predict(HALD, interval="prediction")
    for place in rng.integers(len(whole), size=150):
        flipped = whole[:place] + bytes([whole[place] ^ 1 << rng.integers(8)]) + whole[place + 1 :]
        for content in flipped, whole[:place]:
            path.write_bytes(content)
            try:
                model = load(path)
            except ValueError as error:
                refused += "damaged" in str(error)
            else:
                assert_frame_equal(model.predict(HALD, interval="prediction"), expected)
    assert refused > 250


@pytest.mark.parametrize("member", ["model.json", "equation/slopes.npy", "anything else"])
def test_a_file_that_would_inflate_is_refused_unread(member, path):
    pls("y ~ .", HALD, 2).save(path)
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in (members | {member: b" " * 30_000_000}).items():
            archive.writestr(name, content)
    tracemalloc.start()
    with pytest.raises(ValueError, match="would inflate to 30,0"):
        load(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1e6


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such permissions")
@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_saving_keeps_the_permissions(mode, path):
    path.touch()
    path.chmod(mode)
    pls("y ~ .", HALD, 2).save(path)
    assert (path.stat().st_mode & 0o777, load(path).ncomp) == (mode, 2)


def test_a_read_only_file_is_left_alone(path):
    pls("y ~ .", HALD, 2).save(path)
    path.chmod(0o444)
    with pytest.raises(PermissionError, match="read-only"):
        pls("y ~ .", HALD, 3).save(path)
    assert load(path).ncomp == 2 and list(path.parent.iterdir()) == [path]
