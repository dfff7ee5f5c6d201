"""What a call with no options must get right: rounding, units, repeats and the choice."""

import io
import sys
import warnings
from functools import partial
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from sklearn.model_selection import GroupKFold, PredefinedSplit

import designs
from cases import DATA, METHODS, framed, gap, slopes, splits_of, spread
from contreg import compare, cpr, cr, datasets, lsrr, pcr, pls, progress, ridge
from contreg.report.wording import shorten_all
from contreg.sklearn import ContinuumRegressor
from contreg.validation.selection import one_factor_unless_beaten

HALD, GASOLINE = DATA["hald"], DATA["gasoline"]
TECATOR = datasets.load("tecator")


def words(fit):
    return " ".join(str(fit.summary()).split())


# Rounding and range


@pytest.mark.parametrize("held_as", [np.float32, float])
@pytest.mark.parametrize("n", [12, 400])
@pytest.mark.parametrize("seed", range(4))
def test_float32_proportions_have_rank_three(seed, n, held_as):
    rng = np.random.default_rng(seed)
    exact = rng.dirichlet(np.ones(4), n)
    parts = exact.astype(np.float32)
    parts = parts / parts.sum(axis=1, keepdims=True) if seed % 2 else parts
    y = exact @ [1, 2, 3, 4] + rng.normal(0, 0.1, n)
    data = pd.DataFrame(parts.astype(held_as)).add_prefix("x").assign(y=y)
    fit, expected = cr("y ~ .", data, gamma=0), cr(*framed(exact, y), gamma=0)
    assert fit.rank == 3
    assert gap(fit.params, expected.params) < 1e-5
    assert gap(fit.cv.predictions, expected.cv.predictions) < 1e-5


def test_the_rounding_of_a_derivative_is_no_signal():
    data = TECATOR.drop_duplicates("ch001")
    fit = cr("fat ~ savgol(cols('ch*'), 11, 2, deriv=2)", data, gamma=0)
    assert fit.rank == 90  # five channels at each end only repeat their neighbour


def test_float32_spectra_keep_their_rank():
    assert cr("octane ~ .", GASOLINE.astype(np.float32), gamma=0).rank == 59


@pytest.mark.parametrize("scale", [True, "auto"])
@pytest.mark.parametrize("size", [10, 1e3, 1e6])
def test_a_constant_in_disguise_has_slope_zero(size, scale):
    t = np.random.default_rng(0).uniform(0, size, 13)
    assert np.ptp((t + 0.3) - t) > 0
    fit = cr("y ~ .", HALD.assign(c=(t + 0.3) - t), scale=scale)
    assert fit.params["c"] == 0
    assert gap(fit.params[:5], cr("y ~ .", HALD, scale=scale).params) < 1e-10


@pytest.mark.parametrize("origin", [1.7e9 + 0.123, 1e13])
def test_a_small_spread_on_a_large_mean_is_signal(origin):
    fit = cr("y ~ .", HALD.assign(x1=HALD.x1 + origin), gamma=0, scale=True)
    assert gap(slopes(fit), slopes(cr("y ~ .", HALD, gamma=0))) < 1e-6


@pytest.mark.parametrize("name", ["ols", "below", "pls", "above", "cpr"])
@pytest.mark.parametrize(("x", "y"), [(1e55, 1e55), (1e-55, 1e55), (1e55, 1e-55), (1e-55, 1e-55)])
def test_extreme_units_are_right(name, x, y):
    fit, plain = (METHODS[name]("y ~ .", d) for d in (HALD * [x, x, x, x, y], HALD))
    assert gap(slopes(fit) * (x / y), slopes(plain)) < 1e-8
    assert gap(fit.cv.rmsep / y, plain.cv.rmsep) < 1e-8
    assert gap(fit.bse[1:] * (x / y), plain.bse[1:]) < 1e-4
    assert gap(fit.predict(interval="prediction") / y, plain.predict(interval="prediction")) < 1e-6


@pytest.mark.parametrize("factor", [1e100, 1e-100, 1e200, 1e-200])
@pytest.mark.parametrize(("column", "place"), [("x2", "Predictor 2 of 4"), ("y", "Response 1")])
def test_units_beyond_the_limit_are_refused(column, place, factor):
    with pytest.raises(ValueError, match=f"{place}.*Change its unit"):
        cr("y ~ .", HALD.assign(**{column: HALD[column] * factor}))


@pytest.mark.parametrize("name", ["ridge", "criterion", "lsrr"])
def test_a_held_out_weight_does_not_change_the_scaling(name):
    weights = np.append(0.01, np.linspace(0.3, 0.9, 12))
    fit = METHODS[name]("y ~ .", HALD, weights=weights, scale=True)
    refit = METHODS[name]("y ~ .", HALD[1:], weights=weights[1:], scale=True)
    assert fit.cv.predictions[0] == pytest.approx(refit.predict(HALD)[0], rel=1e-8)


def test_ties_that_make_a_fit_arbitrary_are_mentioned():
    X = np.tile([[1.0, 1], [1, -1], [-1, 1], [-1, -1]], (3, 1))
    args = framed(X, X @ [1, 2] + np.cos(np.arange(12)))
    assert "arbitrary" in words(pcr(*args, 1))
    for fit in pcr(*args, 2), pls(*args, 1), cr(*args, 3, 1), pcr("y ~ .", HALD, 2):
        assert "arbitrary" not in words(fit)


# Choosing


@pytest.mark.parametrize("method", [cr, pls, pcr, cpr])
@pytest.mark.parametrize("select", ["auto", "one-se"])
def test_a_weak_effect_is_kept(method, select):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 2)) * [2, 1]
    fit = method(*framed(X, 0.088 * X[:, 0] + rng.normal(size=500)), select=select)
    assert fit.cv.msep[0].min() < fit.cv.msep.min(axis=None) + fit.cv.se
    assert fit.ncomp > 0


@pytest.mark.parametrize("setting", [{"gamma": 0}, {"delta": 0}, {"eta": 0}])
def test_gamma_zero_alone_is_least_squares(setting):
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 5)), columns=list("abcde"))
    fit = cr("a ~ b + c", noise, **setting)
    assert fit.cv.q2.iloc[0, 1] < 0
    assert gap(fit.conf_int(), smf.ols("a ~ b + c", noise).fit().conf_int()) < 1e-10
    assert cr("cbind(a, b) ~ .", noise, **setting).is_least_squares


@pytest.mark.parametrize("method", [pls, pcr])
def test_one_curve_allows_half_a_paired_standard_error(method):
    formula, data = "fat ~ cols('ch*')", TECATOR.drop_duplicates("ch001").head(70)
    fit = method(formula, data)
    best = fit.cv.msep.iloc[0].idxmin()
    squares = {k: (fit.at(ncomp=k).cv.predictions - data.fat) ** 2 for k in range(1, best + 1)}
    excess = pd.DataFrame(squares).sub(squares[best], axis=0)
    assert fit.ncomp == (excess.mean() <= excess.sem() / 2).idxmax()


def test_the_default_keeps_one_factor_within_two_standard_errors():
    rng = np.random.default_rng(3)
    X = rng.normal(size=(24, 14)) * np.append([19, 14, 10, 7], [1] * 10)
    formula, data = framed(X, X[:, 3] + rng.normal(0, 0.5, 24))
    fit = cr(formula, data, scale=False)
    squares = (fit.cv.predictions - data.y) ** 2
    assert fit.ncomp == 1 < cr(formula, data, scale=False, select="one-se").ncomp
    assert 1 < (squares.mean() - fit.cv.msep.min(axis=None)) / squares.sem() < 2
    assert "within two SEs" in words(fit)


@pytest.mark.parametrize(("single", "chosen"), [(2.9, (1, 1)), (3.1, (0, 2))])
def test_more_factors_win_beyond_two_standard_errors(single, chosen):
    errors = np.array([[9, 8, 1.05, 1], [9, single, 4, 4]])
    surface = SimpleNamespace(pooled=errors, standard_error=lambda row, k: 1 if k == 1 else 0.1)
    surface.error_reaches = lambda row, k, size: surface.standard_error(row, k) >= size
    assert one_factor_unless_beaten(surface, np.arange(4)).place == chosen


def test_the_default_search_covers_what_the_first_factor_jumps_over():
    formula, data = "fat ~ cols('ch*')", TECATOR.query("subset == 'train'")
    fit = cr(formula, data)
    best = lsrr(formula, data).cv.rmsep[1].min()
    gammas = cr(formula, data, np.geomspace(1e-9, 1, 60), 1).cv.rmsep[1].min()
    assert fit.cv.rmsep[1].min() < 1.03 * best < 0.95 * gammas
    assert fit.ncomp == 1 and "delta held at" in words(fit)
    assert fit.gamma == fit.cv.rmsep[1].idxmin()
    for same in cr(formula, data, delta=fit.delta, ncomp=1), fit.at(), fit.at(gamma=fit.gamma):
        assert gap(same.params, fit.params) < 1e-6


@pytest.mark.parametrize("seed", range(4))
def test_cr_is_never_behind_what_it_contains(seed):
    rng = np.random.default_rng(seed)
    components = rng.normal(size=(70, 40))
    y = components[:, :25].sum(axis=1) + rng.normal(0, 2, 70)
    found = compare(
        *framed(components * np.append(np.geomspace(9, 1, 25), [0.3] * 15), y), cv=5, scale=False
    )
    table, curves = found.table["rmsep"], found["CR"].cv.rmsep
    assert table["CR"] <= table[["OLS", "PLS", "PCR"]].min() * (1 + 1e-7)
    assert found["PCR"].ncomp > 10
    assert curves.loc[[1, np.inf]].min(axis=1).tolist() == pytest.approx(table[["PLS", "PCR"]])


# Repeats


@pytest.mark.parametrize(("n", "p"), [(20, 100), (20, 40), (90, 200)])
def test_stacked_noise_does_not_predict_itself(n, p):
    formula, once = framed(*np.hsplit(np.random.default_rng(0).normal(size=(n, p + 1)), [p]))
    stacked = pd.concat([once] * 3, ignore_index=True)
    fit = cr(formula, stacked)
    assert (fit.cv.folds.groupby(np.arange(3 * n) % n).nunique() == 1).all()
    assert f"{2 * n} exact repeats" in words(fit)
    assert min(fit.cv.rmsep.min(axis=None), fit.nested_cv(3).rmsep) > 0.7 * once.y.std()
    for model in fit, fit.at(gamma=0, ncomp=1):
        limits = model.predict(once, interval="prediction")
        assert (limits["upper"] - limits["lower"]).min() > 2
        assert np.diff(model.conf_int()).min() > 0.01


@pytest.mark.parametrize("right", ["cols('ch*')", "msc(cols('ch*'))"])
def test_the_repeats_of_tecator_are_counted(right):
    assert "22 exact repeats of other rows; each stays" in words(pls(f"fat ~ {right}", TECATOR, 2))
    assert "folds may split them" in words(pls(f"fat ~ {right}", TECATOR, 2, cv=5))


@pytest.mark.parametrize("seed", range(8))
def test_equal_rows_of_a_designed_or_discrete_table_are_no_repeats(seed):
    rng = np.random.default_rng(seed)
    dose = np.repeat(np.geomspace(0.1, 10, 15), 4)
    table = {
        "dose": dose,
        "g": rng.choice(list("abcd"), 60),
        "k": rng.integers(5, size=60),
        "age": rng.integers(20, 60, 60),
        "count": rng.poisson(dose),
        "sick": 1.0 * (rng.random(60) < 0.2),
        "y": rng.normal(size=60),
    }
    for formula in ["count ~ poly(dose, 3)", "k ~ g", "sick ~ g * k", "sick ~ age + g", "y ~ dose"]:
        assert pls(formula, table, 1).cv.description == "leave-one-out", formula


def test_replicate_scans_get_one_warning_that_names_groups():
    scans = pd.concat([GASOLINE.head(20)] * 3, ignore_index=True)
    scans.iloc[:, 1:] += np.random.default_rng(0).normal(0, 2e-4, (60, 401))
    with pytest.warns(UserWarning, match="replicate scans.*groups=") as caught:
        fit = pls("octane ~ .", scans)
    assert [warning.filename for warning in caught] == [__file__]
    assert "groups=" in words(fit)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        pls("octane ~ .", scans, groups=np.arange(60) % 20)
        pls("round(octane) ~ .", GASOLINE)  # ties, but of different samples


# Units


def mixed_table(n=80):
    rng = np.random.default_rng(0)
    income, age, risk = rng.normal(5e4, 1e4, n), rng.normal(40, 10, n), rng.uniform(0, 0.02, n)
    y = 0.003 * income + age - 5000 * risk + rng.normal(0, 30, n)
    return pd.DataFrame({"y": y, "income": income, "age": age, "risk": risk})


@pytest.mark.parametrize("method", [cr, pls, pcr, cpr, ridge, lsrr])
def test_a_predictor_is_not_erased_for_its_unit(method):
    data = mixed_table()
    fit, in_per_cent = method("y ~ .", data), method("y ~ .", data.assign(risk=100 * data.risk))
    assert -6000 < fit.params["risk"] < -3500
    assert fit.params["risk"] == pytest.approx(100 * in_per_cent.params["risk"])
    assert "scaled in each fold (mixed units)" in words(fit)
    assert gap(fit.params, method("y ~ .", data, scale=True).params) < 1e-12
    assert gap(fit.at().params, fit.params) < 1e-12


@pytest.mark.parametrize(
    ("call", "scaled"),
    [
        (lambda d: cr("y ~ .", d, gamma=0.5), True),
        (lambda d: cr("y ~ .", d, ncomp=1), True),
        (lambda d: compare("y ~ .", d)["PLS"], True),
        (lambda d: cr("y ~ .", d, gamma=0.5, ncomp=2), False),
        (lambda d: pls("y ~ .", d, range(4)), False),
        (lambda d: cr("y ~ .", d, delta=3), False),
        (lambda d: ridge("y ~ .", d, [1, 10]), False),
        (lambda d: cr("y ~ .", d, scale=False), False),
        (lambda d: cr("y ~ .", d.head(3)), False),
        (lambda d: cr("y ~ .", d / d.std() * [1, 1, 3, 9]), False),
    ],
)
def test_when_the_default_scales(call, scaled):
    assert ("scaled in each fold" in words(call(mixed_table()))) == scaled


def nameless_spectra():
    """Derivatives, whose spreads differ widely, under names that say nothing."""
    X = np.diff(TECATOR.drop_duplicates("ch001").filter(like="ch").to_numpy(), 2, axis=1)
    assert X.std(axis=0).max() > 10 * X.std(axis=0).min()
    names = [a + b + "_" for a in "abcdefghij" for b in "abcdefghij"][:98]
    return pd.DataFrame(X, columns=names).assign(y=TECATOR.drop_duplicates("ch001").fat.to_numpy())


def test_a_spectrum_is_known_by_its_values():
    data = nameless_spectra()
    fit = pls("y ~ .", data, cv=5)
    assert "not scaled (a spectrum)" in words(fit)
    assert gap(fit.params, pls("y ~ .", data, cv=5, scale=False).params) < 1e-12


@pytest.mark.parametrize("method", [pls, ridge])
def test_beside_a_spectrum_only_the_other_predictors_are_scaled(method):
    data = nameless_spectra()
    data["t"] = np.random.default_rng(0).normal(0, 50, len(data))
    fit = method("y ~ .", data, cv=4)
    setting = {"ncomp": fit.ncomp} if method is pls else {"delta": fit.delta}

    def by_hand(train, test):
        rows = data.assign(t=data.t / data.t[train].std() * data.iloc[train, :98].std().max())
        return method("y ~ .", rows.iloc[train], **setting).predict(rows.iloc[test])

    assert gap(fit.fittedvalues, by_hand(data.index, data.index)) < 1e-7
    for train, test in splits_of(fit):
        assert gap(fit.cv.predictions[test], by_hand(train, test)) < 1e-6


def test_trending_series_are_no_spectrum():
    rng = np.random.default_rng(0)
    X = (np.arange(60)[:, None] + rng.normal(0, 3, (60, 20))) * 10 ** rng.uniform(-3, 3, 20)
    assert "scaled in each fold (mixed units)" in words(pls(*framed(X, rng.normal(size=60))))


def test_the_estimator_has_the_same_defaults_and_takes_groups():
    data, groups = mixed_table(), np.random.default_rng(0).permutation(80) // 8
    for cv in "auto", GroupKFold(3):
        model = ContinuumRegressor(cv=cv).fit(data.iloc[:, 1:], data.y, groups=groups)
        assert gap(model.coef_, cr("y ~ .", data, groups=groups, cv=cv).params[1:]) < 1e-10


# Folds that are given


def test_given_splits_speak_of_the_callers_rows():
    data, labels = HALD.assign(x1=HALD.x1.where(HALD.index != 2)), np.arange(13) % 3
    masks = [(labels != fold, labels == fold) for fold in range(3)]
    positions = [tuple(map(np.flatnonzero, pair)) for pair in masks]
    for cv in PredefinedSplit(labels), masks, positions:
        assert pls("y ~ .", data, 2, cv=cv).cv.folds.tolist() == np.delete(labels, 2).tolist()
    never = pls("y ~ .", data, 2, cv=PredefinedSplit(labels - 1)).cv.folds
    assert never.tolist() == (np.delete(labels, 2) - 1).tolist()


def test_group_k_fold_gives_the_folds_of_scikit_learn():
    X, Y = spread(np.random.default_rng(0), 30, 4)
    groups = np.repeat(list("dbfaec"), 5)
    folds = pls(*framed(X, Y), 1, groups=groups, cv=GroupKFold(4)).cv.folds
    for fold, (_, test) in enumerate(GroupKFold(4).split(X, groups=groups)):
        assert np.flatnonzero(folds == fold).tolist() == test.tolist()


@pytest.mark.parametrize(
    ("cv", "message"),
    [
        ([(range(13), range(5))], "tests 5 rows that it also trains on"),
        ([(range(5), range(5, 14))], "position 13, which is out of range"),
        ([(range(5), [-1])], "position -1"),
        ([([True] * 5, [False] * 5)], "a value for each of 13 rows"),
        ([([0.5, 1], [2, 3])], "type float64"),
    ],
)
def test_wrong_splits_are_refused(cv, message):
    with pytest.raises(ValueError, match=message):
        pls("y ~ .", HALD, 1, cv=cv)


# Small things


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(("stream", "shown"), [(Terminal, True), (io.StringIO, False)])
def test_a_bar_appears_only_where_it_is_seen(monkeypatch, stream, shown):
    monkeypatch.setattr(progress, "_is_long", lambda *_: True)
    monkeypatch.setattr(sys, "stderr", stream())
    cr("y ~ .", HALD)
    assert ("Cross-validating" in sys.stderr.getvalue()) == shown


@pytest.mark.parametrize("mode", ["auto", True])
def test_a_fit_needs_no_stderr(monkeypatch, mode):
    monkeypatch.setattr(progress, "_is_long", lambda *_: True)
    monkeypatch.setattr(sys, "stderr", None)
    assert cr("y ~ .", HALD, progress=mode).ncomp > 0


def test_long_names_stay_apart_and_are_whole_in_html_and_latex():
    names = [
        f"concentration of {what} in the effluent at noon" for what in ("Pb", "Cd", "Cu", "Zn")
    ]
    summary = pls("y ~ .", HALD.set_axis([*names, "y"], axis=1), 2).summary()
    for name in names:
        assert name.split()[2] in summary.as_text()
        assert name in summary.as_html() and name in summary.as_latex()


@pytest.mark.parametrize("seed", range(20))
def test_shortened_names_never_collide(seed):
    rng = np.random.default_rng(seed)
    names = {"".join(rng.choice(list("ab "), 60, p=[0.97, 0.015, 0.015])) for _ in range(12)}
    short = shorten_all(names, 14)
    assert len(set(short)) == len(names) and max(map(len, short)) <= 14


def test_r_squared_is_centred_when_a_factor_spans_the_constant():
    data = HALD.assign(g=list("abcabcabcabca"))
    for formula in "y ~ g + x1 - 1", "y ~ x1 + x2 - 1":
        fit, theirs = cr(formula, data, gamma=0), smf.ols(formula, data).fit()
        assert [fit.rsquared, fit.df_model] == pytest.approx([theirs.rsquared, theirs.df_model])
        assert fit.summary().responses.iloc[0, 0] == pytest.approx(100 * theirs.rsquared)


# Data that is a step away from the above


@pytest.mark.parametrize("wild", [99999, 1e7])
@pytest.mark.parametrize("name", ["ols", "pls", "pcr", "above", "ridge"])
def test_a_wild_cell_does_not_spoil_leaving_its_row_out(name, wild):
    rng = np.random.default_rng(1)
    X = rng.normal(size=(30, 80))
    formula, data = framed(X, X[:, :5].sum(axis=1))
    data.loc[0, data.columns.drop("y")[0]] = wild
    method = partial(designs.METHODS[name], formula, ncomp=1 if name == "ols" else 3)
    with pytest.warns(UserWarning, match="Far outside"):
        expected = method(data[1:]).predict(data[:1])[0]
    assert method(data, cv="loo").cv.predictions[0] == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("seed", [498, 707, 1071, 1292, 1454, 1604])
def test_folds_and_refits_pick_alike_among_equally_good_factors(seed):
    assert designs.worst_gap(seed)[1] < 1e-6


def test_a_small_unit_between_or_beside_blocks_is_no_channel():
    rng = np.random.default_rng(0)
    first, small = rng.normal(size=(2, 300, 1))
    noise = 0.3 * rng.normal(size=300)

    def block(factor, unit):
        return (factor + 0.4 * rng.normal(size=(300, 40))) * unit

    between = np.hstack([block(first, 1e4), 0.03 * small, block(first, 1e4)])
    beside = np.hstack([block(first, 1e4), block(small, 1e-2)])
    for X in between, beside:
        assert pls(*framed(X, (first + small)[:, 0] + noise)).cv.chosen.rmsep < 0.36


@pytest.mark.parametrize("size", [1, 100, 1e4])
def test_zero_plus_rounding_is_a_constant(size):
    a, t, noise = np.random.default_rng(0).normal(size=(3, 300)) * size
    data = {"y": a + noise, "a": a, "gap": (a + t) - a - t, "other": (t + 0.3) - t - 0.3}
    assert cr("y ~ .", data).params[["gap", "other"]].tolist() == [0, 0]
    tiny = cr("y ~ a", {"y": a, "a": (1e-16 * a).astype("float32")}, gamma=0)
    assert tiny.params["a"] == pytest.approx(1e16)


def test_stacked_rows_are_no_more_evidence():
    formula, once = framed(*np.hsplit(np.random.default_rng(0).normal(size=(30, 4)), [3]))
    stacked = pd.concat([once] * 3, ignore_index=True)
    expected = cr(formula, once, gamma=0, groups=np.arange(30))
    assert gap(cr(formula, stacked, gamma=0).pvalues, expected.pvalues) < 1e-9


def test_what_one_group_alone_determines_has_no_error():
    formula, data = framed(*np.hsplit(np.random.default_rng(0).normal(size=(60, 2)), [1]))
    groups = np.arange(60) // 5
    data["t"] = 1.0 * (groups == 0)
    assert np.isnan(pls(formula, data, 2, groups=groups).bse["t"])
    limits = cr(formula, data, gamma=0, groups=groups).predict(
        interval="confidence", method="linear"
    )
    assert (limits["lower"].isna() == (groups == 0)).all()


def test_groups_larger_than_the_spare_rows_still_get_intervals():
    formula, data = framed(*np.hsplit(np.random.default_rng(0).normal(size=(40, 37)), [36]))
    assert pls(formula, data, 2, groups=np.arange(40) // 5).conf_int().notna().all(axis=None)


def test_diagnostics_of_new_rows_ignore_the_unit_of_the_weights():
    tables = [
        cr("y ~ x1", data, gamma=0, weights="w").diagnostics(data[:4])
        for data in (HALD.assign(w=unit * HALD.x2) for unit in (1, 1e4))
    ]
    columns = ["leverage", "studentized", "cooks_d"]
    assert gap(tables[0][columns], tables[1][columns]) < 1e-9
    fit = cr("y ~ x1", HALD.assign(w=1.0), gamma=0, weights="w")
    for wrong in -1, np.inf:
        with pytest.raises(ValueError, match="positive"):
            fit.predict(HALD.assign(w=wrong), interval="prediction")


def test_a_new_value_after_zero_factors_takes_one():
    formula, data = framed(*np.hsplit(np.random.default_rng(0).normal(size=(30, 3)), [2]))
    assert cr(formula, data, gamma=1, ncomp=0).at(gamma=0).is_least_squares


def test_long_names_of_factors_keep_their_levels():
    assert shorten_all(["factor(cyl)[T.6]:factor(gear)[T.4]"], 28) == ["cyl[T.6]:gear[T.4]"]
