"""Probabilities mean what they say, and nothing learns from the way that rows are left out."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import StratifiedKFold

from contreg import cr, folds, ols, pls, ridge
from labelled import blobs, frame_of, predictors


@pytest.mark.parametrize("sizes", [[20, 20], [30, 10], [14, 13, 13]])
def test_wide_noise_gives_the_priors(sizes):
    new, gaps = blobs([100], 1000, 0.0, seed=99), []
    for seed in range(6):
        data = blobs(sizes, 1000, 0.0, seed)
        for fit in (cr("y ~ .", data), pls("y ~ .", data, ncomp=5)):
            gaps.append((fit.predict(new, type="probability") - fit.priors).abs().mean(axis=None))
    assert np.median(gaps) < 0.001
    assert np.mean(gaps) < 0.03


@pytest.mark.parametrize("options", [{}, {"cv": "loo"}, {"keep": 10, "cv": 4}])
def test_nested_accuracy_on_noise_is_at_chance(options):
    found = [pls("y ~ .", blobs([20, 20], 1000, 0, s), **options).nested_cv(4) for s in range(6)]
    assert np.mean([one.accuracy for one in found]) == pytest.approx(0.5, abs=0.1)
    assert np.mean([one.brier for one in found]) > 0.49


def test_leaving_one_out_does_not_give_its_class_away():
    data = blobs([10, 10], 50, 0.0)
    fit = pls("y ~ .", data, cv="loo")
    assert fit.cv.brier.loc[1, 0] == pytest.approx(0.5)
    assert_allclose(pls("y ~ .", data, ncomp=0, cv="loo").cv.probabilities, 0.5)


@pytest.mark.parametrize("method", [cr, pls, ridge])
def test_probabilities_of_wide_data_are_calibrated(method):
    new, sure, right = blobs([500, 500], 300, 0.13, seed=99), [], []
    for seed in range(4):
        table = method("y ~ .", blobs([40, 40], 300, 0.13, seed)).predict(new, type="probability")
        sure.append(table.max(axis=1).mean())
        right.append((table.idxmax(axis=1) == new.y).mean())
    assert 0.75 < np.mean(right) < 0.95
    assert np.mean(sure) == pytest.approx(np.mean(right), abs=0.05)


@pytest.mark.parametrize("noise", [0.0, 1e-3])
def test_perfect_separation_is_sure_but_not_certain(noise):
    y = np.repeat(["a", "b"], 6)
    data = frame_of((y == "b")[:, None] + noise * np.random.default_rng(0).normal(size=(12, 1)), y)
    fit = pls("y ~ .", data)
    assert fit.cv.accuracy == 1
    assert 1e-15 < fit.predict(type="probability").min(axis=None) < 0.01
    assert 0.01 < fit.predict({"x0": [0.48]}, type="probability")["b"].item() < 0.5


def test_a_far_class_does_not_blunt_the_near_ones():
    def score(distance):
        data, new = (blobs([n] * 3, 8, 0.6, seed) for n, seed in [(40, 0), (300, 1)])
        data, new = (d.assign(x0=d.x0 + distance * (d.y == "c")) for d in (data, new))
        return ridge("y ~ .", data, delta=1).evaluate(new).brier

    assert score(300) == pytest.approx(score(10), rel=0.05)


def test_one_wild_row_does_not_spoil_the_calibration():
    data, new = blobs([50, 50], 30, 0.4), blobs([300, 300], 30, 0.4, seed=1)
    clean = pls("y ~ .", data, ncomp=2).cv.chosen["brier"]
    data.iloc[0, :30] *= 30
    fit = pls("y ~ .", data, ncomp=2)
    assert fit.cv.chosen["brier"] < clean + 0.1
    assert fit.evaluate(new).brier < clean + 0.1


@pytest.mark.parametrize(("sizes", "p", "effect"), [([10, 10], 5, 0.55), ([95, 45], 9, 0.2)])
@pytest.mark.parametrize("method", [cr, pls])
def test_small_weak_tables_keep_their_signal(method, sizes, p, effect):
    new, scores = blobs(np.multiply(sizes, 20), p, effect, seed=99), []
    for seed in range(12):
        data = blobs(sizes, p, effect, seed)
        rival = LinearDiscriminantAnalysis("lsqr", "auto").fit(predictors(data), data.y)
        errors = rival.predict_proba(predictors(new)) - pd.get_dummies(new.y).to_numpy()
        own = method("y ~ .", data).evaluate(new)
        wrong = 1 - own.accuracy, 1 - rival.score(predictors(new), new.y)
        scores.append([(own.brier, 2 * np.mean(errors**2)), wrong])
    assert np.all(np.diff(np.mean(scores, axis=0)) > -0.02)


def test_trust_grows_smoothly_with_the_signal():
    noise, found = blobs([20, 20], 200, 0.0), []
    for distance in np.linspace(0, 0.6, 31):
        data = noise.copy()
        data.loc[data.y == "b", "x0":"x99"] += distance
        found.append(ridge("y ~ .", data, 1000).cv._calibrated.trust)
    assert found[0] < 0.01
    assert found[-1] > 0.99
    assert np.sum((np.array(found) > 0.05) & (np.array(found) < 0.95)) >= 3


def test_the_predictors_that_keep_drops_count_against_a_model():
    fit = pls("y ~ .", blobs([20, 20], 360, 0.0), ncomp=1, keep=3)
    assert fit.cv._calibrated.held_out.freedom == pytest.approx(0.9)


@pytest.mark.parametrize("weight", [0.01, 100])
def test_the_scale_of_the_weights_is_no_evidence(weight):
    data = blobs([20, 20], 100, 0.17)
    fits = [pls("y ~ .", data, 2, weights=np.full(40, w)) for w in (1, weight)]
    assert_allclose(*(fit.predict(type="probability") for fit in fits), atol=1e-8)


def test_rows_count_by_kish():
    weights = np.append(0.001, np.resize([1, 3], 39))
    fit = pls("y ~ .", blobs([20, 20], 9, 0.3), weights=weights, cv=folds(4, repeats=3))
    size = weights.sum() ** 2 / np.sum(weights**2)
    assert fit.cv._calibrated.panel.support.count == pytest.approx(size)


@pytest.mark.parametrize("cv", ["auto", 5, folds(4, "stratified"), StratifiedKFold(5)])
def test_folds_are_stratified(cv):
    data = blobs([43, 21, 11, 5], 3, 1.0)
    table = pd.crosstab(pls("y ~ .", data, cv=cv).cv.folds, data.y)
    assert np.ptp(table, axis=0).max() == 1
    assert np.ptp(table.sum(axis=1)) <= 1


@pytest.mark.parametrize("count", [30, 600])
def test_folds_of_groups_are_stratified(count):
    samples = blobs([count // 2, count // 3, count // 6], 3, 1.0).assign(sample=range(count))
    scans = samples.loc[samples.index.repeat(np.resize([2, 3], count))].reset_index(drop=True)
    own = pls("y ~ .", scans, groups="sample", cv=5).cv.folds
    assert own.groupby(scans["sample"]).nunique().max() == 1
    assert np.ptp(pd.crosstab(own, scans.y), axis=0).max() <= 3


def test_groups_that_mix_classes_are_spread_too():
    y = [*"aaab" * 4, *"abbb" * 4]
    data = blobs([32], 3, 0.0).assign(y=y, batch=np.arange(32) // 4)
    for seed in range(5):
        own = pls("y ~ .", data, groups="batch", cv=4, seed=seed).cv.folds
        assert (pd.crosstab(own, data.y) == 4).all(axis=None)


def test_replicates_of_noise_give_the_priors():
    gaps = []
    for seed in range(8):
        samples = blobs([15, 15], 100, 0.0, seed).assign(sample=range(30))
        scans = samples.loc[samples.index.repeat(8)].reset_index(drop=True)
        fit = pls("y ~ .", scans, groups="sample")
        gaps.append((fit.cv.probabilities - 0.5).abs().mean(axis=None))
    assert np.mean(gaps) < 0.05


@pytest.mark.parametrize("method", [cr, ols, ridge])
@pytest.mark.parametrize("p", [3, 60])
def test_classes_of_one_and_two_rows(method, p):
    data = blobs([15, 15, 2, 1], p, 4.0)
    with pytest.warns(UserWarning, match="only one row of 'd'"):
        fit = method("y ~ .", data)
    assert fit.cv.probabilities.loc[data.y == "d", "d"].item() == 0
    assert fit.cv.by_class["recall"][["a", "b", "d"]].tolist() == [1, 1, 0]
    assert fit.predict(data[data.y == "c"]).tolist() == ["c", "c"]
    assert fit.nested_cv(3).by_class["recall"][["a", "b", "d"]].tolist() == [1, 1, 0]


def test_a_class_that_is_one_group():
    data = blobs([12, 12, 6], 12, 3.0)
    fit = pls("y ~ .", data, groups=np.where(data.y == "c", -1, data.index))
    assert fit.cv.by_class["recall"].tolist() == [1, 1, 0]
    assert fit.evaluate(data).accuracy == 1
    with pytest.raises(ValueError, match="each class needs rows in at least two folds"):
        pls("y ~ .", data, groups=data.y)


def test_the_permutation_test_finds_classes_and_holds_its_level():
    assert pls("y ~ .", blobs([12, 8], 30, 0.8), cv=3).permutation_test(19).pvalue == 0.05
    fits = (pls("y ~ .", blobs([9, 6], 20, 0.0, s), [0, 1, 2], cv=3, seed=s) for s in range(40))
    pvalues = np.array([fit.permutation_test(9).pvalue for fit in fits])
    assert np.mean(pvalues <= 0.1) <= 0.2
    assert np.mean(pvalues) == pytest.approx(0.55, abs=0.12)


def test_labels_are_shuffled_within_the_levels_of_unshrunk_terms():
    data = blobs([20, 20], 5, 0.0)
    data["site"] = np.where((data.y == "a") ^ (data.index < 6), "north", "south")
    data["x0"] += 5 * (data.site == "north")
    assert pls("y ~ . - site", data, cv=3).permutation_test(19).pvalue == 0.05
    assert pls("y ~ . + unshrunk(site)", data, cv=3).permutation_test(19).pvalue > 0.05
    with pytest.raises(ValueError, match="same unshrunk terms"):
        pls("y ~ . + unshrunk(x1)", data).permutation_test()
