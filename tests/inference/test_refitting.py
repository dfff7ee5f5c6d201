"""Resampling and reselection, against plain loops of fits."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from cases import DATA, METHODS, framed, gap, spread
from contreg import cr, folds, pls, ridge

HALD = DATA["hald"]


def example(n=12, p=4, q=1, intercept=True):
    rng = np.random.default_rng(n + p)
    formula, data = framed(*spread(rng, n, p, q, condition=10), intercept)
    return formula, data.assign(w=rng.uniform(1, 3, n))


@pytest.mark.parametrize(
    ("name", "p", "q"),
    [(name, [4, 20][i % 2], 1) for i, name in enumerate(METHODS)]
    + [("pls", 20, 2), ("ridge", 4, 2)],
)
def test_jackknife_bootstrap_and_jackknife_plus(name, p, q):
    formula, data = example(9, p, q, intercept=name != "pcr")
    options = {"weights": "w", "scale": p == 4, "seed": 3}
    fit = METHODS[name](formula, data, **options)
    left_out = [METHODS[name](formula, data.drop(i), **options) for i in range(9)]
    params = np.array([other.params.T.to_numpy().ravel() for other in left_out])
    assert gap(fit.cov_params("jackknife"), 8 * np.cov(params.T, ddof=0)) < 1e-6

    draws = np.random.default_rng(3).integers(9, size=(4, 9))
    drawn = np.array([METHODS[name](formula, data.iloc[d], **options).params for d in draws])
    assert gap(fit.std_errors("bootstrap", 4), drawn.std(axis=0, ddof=1)) < 1e-6
    upper = fit.conf_int(0.5, "bootstrap", 4).to_numpy()[:, 1::2]
    assert gap(upper, np.quantile(drawn, 0.75, axis=0)) < 1e-6

    new = data[:3] + 0.1
    centres = np.array([pd.DataFrame(other.predict(new)) for other in left_out])
    held = np.array([other.predict(data[i : i + 1]) for i, other in enumerate(left_out)])
    reach = np.abs(data.filter(like="y").to_numpy() - held.reshape(9, q))
    reach = (reach * np.sqrt(data[["w"]].to_numpy() / 2))[:, None]
    found = fit.predict(new, interval="prediction", level=0.8, method="jackknife+", weights=2)
    assert gap(found.to_numpy()[:, 1::3], np.sort(centres - reach, axis=0)[1]) < 1e-6
    assert gap(found.to_numpy()[:, 2::3], np.sort(centres + reach, axis=0)[7]) < 1e-6


def test_cv_plus_uses_the_models_folds():
    formula, data = example(20)
    fit = pls(formula, data, 2, cv=4)
    fold = fit.cv.folds
    centres = np.array([pls(formula, data[fold != f], 2).predict(data[:2]) for f in range(4)])[fold]
    reach = (data["y"] - fit.cv.predictions).abs().to_numpy()[:, None]
    found = fit.predict(data[:2], interval="prediction", method="cv+")
    assert_allclose(found["lower"], (centres - reach).min(axis=0))
    assert_allclose(found["upper"], (centres + reach).max(axis=0))


@pytest.mark.parametrize("method", ["jackknife", "bootstrap"])
def test_replicates_in_a_group_add_no_information(method):
    doubled = pd.concat([HALD, HALD])
    fit = pls("y ~ .", doubled, 2, groups=doubled.index.to_numpy())
    assert_allclose(fit.std_errors(method, 50), pls("y ~ .", HALD, 2).std_errors(method, 50))


def test_the_jackknife_leaves_out_parts_of_long_data():
    fit = cr(*example(2000), gamma=0, ncomp=1)
    assert_allclose(fit.std_errors("jackknife", 200), fit.bse, rtol=0.2)


@pytest.mark.parametrize(
    ("right", "options"),
    [
        (".", {"scale": True, "weights": "w"}),
        (". - w", {"cv": 4, "select": "min"}),
        (". - w", {"groups": "g"}),
        ("scale(x0) + poly(x1, 2) + x2", {}),
        (". - w", {"cv": "given"}),
    ],
)
def test_nested_cv_chooses_anew_in_each_fold(right, options):
    data = example(18)[1].assign(g=np.arange(18) // 2)
    formula, outer = f"y ~ {right} - g", np.arange(18) // 2 % 3

    def fit(rows):
        given = {"cv": rows.index.to_numpy() % 4} if options.get("cv") == "given" else {}
        return cr(formula, rows, gamma=[0.1, 1, 3], **options | given)

    found, inner = fit(data).nested_cv(outer), [fit(data[outer != f]) for f in range(3)]
    expected = pd.concat(
        [one.predict(data[outer == f]) for f, one in enumerate(inner)]
    ).sort_index()
    assert_allclose(found.predictions, expected)
    assert found.choices.to_numpy().tolist() == [[one.gamma, one.ncomp] for one in inner]
    weights = data["w"] if "weights" in options else None
    assert_allclose(found.rmsep**2, np.average((data["y"] - expected) ** 2, weights=weights))
    assert f"RMSEP   {found.rmsep:.4g}" in str(found)


@pytest.mark.parametrize("name", METHODS)
def test_with_nothing_to_choose_nested_cv_is_cv(name):
    fit = METHODS[name](*example(q=1 if name == "criterion" else 2), cv=folds(3, "consecutive"))
    found = fit.nested_cv()
    assert_allclose(found.predictions, fit.cv.predictions, rtol=1e-7)
    assert_allclose([found.rmsep, found.q2], [found.cv_rmsep, fit.cv.q2.iloc[0, -1]], rtol=1e-6)


def test_nested_cv_takes_the_limit_where_a_fold_cannot_follow():
    formula, data = example(8, 20)
    for fit in [
        pls(formula, data, 7),
        cr("y ~ .", HALD, delta=-4 * 12 * 0.57, ncomp=1, scale=True),
    ]:
        assert_allclose(fit.nested_cv("loo").predictions, fit.cv.predictions, rtol=1e-6)


@pytest.mark.parametrize("p", [4, 30])
@pytest.mark.parametrize("method", [pls, ridge])
def test_each_permutation_is_a_whole_new_fit(method, p):
    formula, data = example(14, p)
    options = {"cv": 5, "seed": 2, "select": "min"}
    rng, found = np.random.default_rng(2), method(formula, data, **options).permutation_test(6)
    shuffled = [data.assign(y=rng.permutation(data["y"].to_numpy())) for _ in range(6)]
    best = [method(formula, one, **options).cv.q2 for one in [data, *shuffled]]
    best = [table.iloc[:, int(method is ridge) :].max(axis=None) for table in best]
    assert_allclose([found.statistic, *found.null], best, atol=1e-7)
    assert found.pvalue == np.mean(np.array(best) >= best[0])


@pytest.mark.parametrize("replicates", [1, 2])
def test_the_permutation_test_holds_its_level_on_noise(replicates):
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(12), replicates)
    frames = (
        framed(rng.normal(size=(12, 3))[groups], rng.normal(size=12)[groups]) for _ in range(120)
    )
    tests = [pls(*frame, [1, 2], groups=groups).permutation_test(4) for frame in frames]
    # Three standard errors around the nominal 0.2.
    assert 0.09 < np.mean([test.pvalue <= 0.2 for test in tests]) < 0.31


def test_ties_at_zero_factors_do_not_count_against_the_data():
    rng = np.random.default_rng(0)
    fits = [pls(*framed(rng.normal(size=(12, 3)), rng.normal(size=12))) for _ in range(150)]
    assert np.mean([fit.ncomp == 0 for fit in fits]) > 0.7
    # Against one shuffle the data should win half the time, give or take three standard errors.
    assert 0.38 < np.mean([fit.permutation_test(1).pvalue == 0.5 for fit in fits]) < 0.62


def test_refusals():
    fit = pls("y ~ .", HALD, 2)
    with pytest.raises(ValueError, match="13 held-out rows.*at most 13/14"):
        fit.predict(interval="prediction", method="jackknife+")
    with pytest.raises(ValueError, match="not for the mean"):
        fit.predict(interval="confidence", method="cv+")
    with pytest.raises(ValueError, match="'boot'.*'bootstrap'"):
        fit.conf_int(method="boot")
    with pytest.raises(ValueError, match="resamples=1 "):
        fit.std_errors("bootstrap", 1)
    with pytest.raises(MemoryError, match="fewer resamples"):
        fit.std_errors("bootstrap", 10**13)
    with pytest.raises(ValueError, match="fewer than 20 ways"):
        pls("y ~ .", HALD, 2, groups=np.repeat([0, 1, 2], [3, 4, 6])).permutation_test()
