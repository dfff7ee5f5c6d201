"""Any model answers for the rows of a Dask frame as it does for rows in memory."""

import pickle

import dask
import numpy as np
import pytest

import contreg
from contreg import calibrate, pls
from contreg.partitioned import graphs, quantiles
from plant import assert_same, cut, plant

TRAINING, NEW = plant(80), plant(90, seed=1)
NEW = NEW.assign(a=NEW.a.mask(NEW.index == 3), y=NEW.y.mask(NEW.index == 4)).set_axis(
    [*range(45)] * 2
)
PARTS = cut(NEW, 0, 40, 40)


@pytest.fixture(scope="module", params=["fit", "joint", "loaded", "calibration"])
def model(request, tmp_path_factory):
    if request.param == "calibration":
        return calibrate("y ~ a + b + c", TRAINING, cv=2)
    left = "cbind(y, z)" if request.param == "joint" else "y"
    fit = pls(f"{left} ~ bs(a, df=4) + scale(b) + site", TRAINING, ncomp=2, weights="w", cv=3)
    if request.param != "loaded":
        return fit
    fit.save(path := tmp_path_factory.mktemp("models") / "model")
    return contreg.load(path)


def test_predictions_intervals_and_diagnostics(model):
    for options in [{}, {"interval": "prediction"}, {"interval": "confidence", "level": 0.9}]:
        assert_same(model.predict(PARTS, **options), model.predict(NEW, **options), 1e-12)
    for weights in (2, "1 / d", None):
        found, expected = (
            model.predict(data, interval="prediction", weights=weights or data.d)
            for data in (PARTS, NEW)
        )
        assert_same(found, expected, 1e-12)
    found = model.diagnostics(PARTS, 0.9)
    assert_same(found, model.diagnostics(NEW, 0.9)[list(found.columns)], 1e-12)
    assert {"outlier", "reason", "score_distance"} <= set(found.columns)
    assert_same(model.evaluate(PARTS), model.evaluate(NEW), 1e-12)


def test_scores_and_terms_and_a_new_column():
    fit = pls("y ~ a + b * site", TRAINING, ncomp=2)
    assert_same(fit.transform(PARTS), fit.transform(NEW))
    assert_same(fit.predict(PARTS, type="terms"), fit.predict(NEW, type="terms"))
    joined = PARTS.assign(guess=fit.predict(PARTS)).compute()
    assert_same(joined["guess"].rename("y"), fit.predict(NEW))
    with pytest.raises(ValueError, match="no column 'b'"):
        fit.predict(PARTS.drop(columns="b"))


def test_the_workers_get_no_training_rows():
    fit = pls("y ~ a + b + c", plant(20_000), ncomp=2)
    for lazy in (fit.predict(PARTS, interval="prediction"), fit.diagnostics(PARTS)):
        assert len(pickle.dumps(lazy)) - len(pickle.dumps(PARTS)) < 20_000


@pytest.mark.parametrize("seed", range(4))
def test_quantiles_are_exact_however_small_the_sketch(seed, monkeypatch):
    monkeypatch.setattr(quantiles, "_POINTS", 32)
    rng = np.random.default_rng(seed)
    values = np.column_stack([np.sort(rng.standard_cauchy(3001)), rng.poisson(30, 3001)])
    values[rng.random(3001) < 0.3 * (seed % 2)] = 0.0
    parts = list(
        map(dask.delayed, np.split(values, np.sort(rng.integers(3001, size=graphs.FAN_IN))))
    )
    shares = [0, 0.25, 0.4321, 1]
    found = quantiles.quantiles(np.asarray, parts, values.shape, shares)
    np.testing.assert_allclose(found, np.quantile(values, shares, axis=0), rtol=1e-13)
