"""Folds, the error tables, and the rules that choose from them."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GroupKFold, KFold, ShuffleSplit, TimeSeriesSplit

import slow
from cases import DATA, FORMULAS, METHODS, SENSES, framed, gap, splits_of, spread
from contreg import cr, folds, pcr, pls, ridge
from contreg.core.refit import engine

HALD, GASOLINE = DATA["hald"], DATA["gasoline"]
X, Y = spread(np.random.default_rng(0), 30, 5)
ARGS = framed(X, Y)


def test_the_tables_agree_with_the_held_out_predictions():
    cv = cr("y ~ .", HALD, [0.5, 2], [1, 3], select="min").cv
    assert (cv.rmsep.index.tolist(), cv.rmsep.columns.tolist()) == ([0.5, 2], [0, 1, 3])
    squares = (cv.predictions - HALD.y) ** 2
    assert cv.press.min(axis=None) == pytest.approx(squares.sum())
    assert cv.se == pytest.approx(squares.sem())
    pd.testing.assert_frame_equal(cv.msep, cv.press / 13)
    pd.testing.assert_frame_equal(cv.rmsep, cv.msep**0.5)
    assert cv.press.loc[2, 0] == pytest.approx(HALD.y.var() * 12 * (13 / 12) ** 2)
    pd.testing.assert_frame_equal(cv.q2, 1 - cv.press / cv.press.loc[2, 0])


def test_several_responses_are_pooled():
    cv = pls(FORMULAS["oliveoil"], DATA["oliveoil"], 2).cv
    pd.testing.assert_frame_equal(cv.press, sum(cv[name].press for name in SENSES))
    pd.testing.assert_frame_equal(cv.msep, sum(cv[name].msep for name in SENSES) / 6)
    pd.testing.assert_series_equal(cv["green"].predictions, cv.predictions["green"])


@pytest.mark.parametrize(("n", "count"), [(200, 200), (201, 10)])
def test_auto(n, count):
    assert pls(*framed(*spread(np.random.default_rng(0), n, 3)), 1).cv.folds.nunique() == count


def test_kinds_of_fold():
    def labels(*args, seed=0, **keywords):
        return pls(*ARGS, 1, cv=folds(*args, **keywords), seed=seed).cv.folds

    assert labels(4, "consecutive").tolist() == [0] * 8 + [1] * 8 + [2] * 7 + [3] * 7
    assert labels(3, "interleaved").tolist() == [0, 1, 2] * 10
    assert labels(4).equals(labels(4)) and not labels(4).equals(labels(4, seed=1))
    assert sorted(labels(4).value_counts()) == [7, 7, 8, 8]
    in_order_of_y = labels(5, "stratified").to_numpy()[np.argsort(Y[:, 0])].reshape(6, 5)
    assert (np.sort(in_order_of_y, axis=1) == np.arange(5)).all()


def test_repeats_are_averaged():
    fit = cr(*ARGS, 0.5, 2, cv=folds(3, repeats=4))
    each = [cr(*ARGS, 0.5, 2, cv=labels).cv for _, labels in fit.cv.folds.items()]
    assert len({cv.press.iloc[0, 2] for cv in each}) == 4
    pd.testing.assert_frame_equal(fit.cv.press, sum(cv.press for cv in each) / 4)
    pd.testing.assert_series_equal(fit.cv.predictions, sum(cv.predictions for cv in each) / 4)


@pytest.mark.parametrize("gamma", [0.5, 1])
@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("p", [4, 40])
@pytest.mark.parametrize(
    "splitter",
    [KFold(3), TimeSeriesSplit(3), ShuffleSplit(4, test_size=5, train_size=15, random_state=0)],
)
def test_splitters(splitter, p, scale, gamma):
    X, Y = spread(np.random.default_rng(0), 30, p)
    errors = [
        slow.fit(X[train], Y[train], 3, gamma=gamma, scale=scale).predict(X[test]) - Y[test]
        for train, test in splitter.split(X)
    ]
    expected = np.mean(np.concatenate(errors, axis=1) ** 2, axis=(1, 2))
    for cv in (splitter, splitter.split(X)):
        assert gap(cr(*framed(X, Y), gamma, 3, cv=cv, scale=scale).cv.msep, expected) < 1e-8


@pytest.mark.parametrize("cv", ["auto", "loo", 3, folds(3, "stratified"), GroupKFold(3)])
def test_a_group_stays_in_one_fold(cv):
    groups = np.random.default_rng(0).choice(list("abcdefg"), 30)
    fit = pls(ARGS[0], ARGS[1].assign(batch=groups), 2, cv=cv, groups="batch")
    assert (fit.cv.folds.groupby(groups).nunique() == 1).all()
    assert gap(fit.cv.predictions, slow.cross_validate(X, Y, 2, splits_of(fit), gamma=1)[2]) < 1e-9


def test_folds_that_split_a_group_are_refused():
    with pytest.raises(ValueError, match="one group on both sides"):
        pls(*ARGS, 1, cv=np.arange(30) % 3, groups=np.arange(30) // 2)


@pytest.mark.parametrize("name", ["pls", "below", "ridge"])
@pytest.mark.parametrize("term", ["msc(.)", "scale(x0) + poly(x1, 2) + bs(x2, df=4)"])
def test_learned_terms_are_relearned_in_each_fold(term, name):
    data, method = ARGS[1] + np.arange(6), METHODS[name]
    fit = method(f"y ~ {term}", data, cv=3)
    for train, test in splits_of(fit):
        expected = method(f"y ~ {term}", data.iloc[train]).predict(data.iloc[test])
        assert gap(fit.cv.predictions.iloc[test], expected) < 1e-8


@pytest.mark.parametrize("method", [cr, pls, pcr])
def test_the_selection_rules(method):
    best = method("octane ~ .", GASOLINE, select="min")
    msep = best.cv.msep
    assert msep.loc[best.gamma, best.ncomp] == pytest.approx(msep.min(axis=None))
    simple = method("octane ~ .", GASOLINE, select="one-se")
    within = msep.min() <= msep.min(axis=None) + best.cv.se
    assert simple.ncomp == within.idxmax() < best.ncomp
    assert simple.gamma == msep[simple.ncomp].idxmin()


def test_a_fixed_ncomp_is_kept_while_gamma_is_searched():
    fit = cr("y ~ .", HALD, ncomp=3, scale=True)
    assert (fit.ncomp, fit.gamma) == (3, fit.cv.msep[3].idxmin())
    assert {0, 1, np.inf} <= set(fit.cv.msep.index)


def test_the_default_range_grows_past_the_minimum():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(150, 120))
    y = X[:, :40].sum(axis=1) + rng.normal(size=150) * 0.01
    fit = pls(
        *framed(X * np.append(np.geomspace(1, 1e-3, 40), [1e-6] * 80), y),
        cv=5,
        select="min",
        scale=False,
    )
    assert 30 < fit.ncomp <= 0.75 * fit.cv.rmsep.columns[-1]


def test_ridge_rules():
    fits = {rule: ridge("y ~ .", HALD, select=rule) for rule in ("one-se", "min", "gcv")}
    assert fits["min"].cv.rmsep.columns.tolist() == [0, 1]
    assert fits["one-se"].delta == fits["min"].delta == fits["min"].cv.rmsep[1].idxmin()
    assert fits["gcv"].delta == fits["gcv"].cv.gcv.idxmin() != fits["min"].delta


def test_a_fixed_fit_validates_only_when_asked(monkeypatch):
    calls, refit = [], engine.refit
    monkeypatch.setattr(engine, "refit", lambda *args: calls.append(1) or refit(*args))
    fit = cr("y ~ .", HALD, 0.5, 2)
    assert len(fit.predict(HALD)) == 13 and not calls
    assert fit.cv.rmsep.shape == fit.cv.q2.shape == (1, 3) and len(calls) == 1


@pytest.mark.parametrize(("progress", "shown"), [(True, True), ("auto", False), (False, False)])
def test_progress(capsys, progress, shown):
    cr("y ~ .", HALD, progress=progress)
    assert ("Cross-validating" in capsys.readouterr().err) == shown
