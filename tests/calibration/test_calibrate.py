"""`calibrate` against refits, against the formula's own pretreatments, and as a user meets it."""

import json
import pickle
import zipfile

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy.signal import savgol_filter

from contreg import calibrate, datasets, load, pls, ridge, side_by_side
from contreg.calibration.filters import ByStretch, Derivative, Detrend
from contreg.core.preparation import prepare
from contreg.core.projection import Projection
from contreg.validation.closed_form import MULTIPLES, RidgeSearch


def scattered(n=40, k=48, seed=0):
    """Peaks under a random gain and baseline, with a factor and a weight."""
    rng, axis = np.random.default_rng(seed), np.linspace(0, 1, k)
    amounts = rng.uniform(1, 2, (n, 4))
    peaks = np.exp(-(((axis - np.array([[0.2], [0.4], [0.6], [0.8]])) / 0.1) ** 2))
    X = amounts @ peaks * rng.uniform(0.9, 1.1, (n, 1)) + rng.normal(0, 0.1, (n, 1))
    names = [f"nm{1000 + 2 * j}" for j in range(k)]
    frame = pd.DataFrame(X + rng.normal(0, 0.003, (n, k)), columns=names)
    y, z = (amounts[:, :2] + rng.normal(0, 0.02, (n, 2))).T
    return frame.assign(y=y, z=z, g=rng.choice(list("ab"), n), w=rng.uniform(0.5, 2, n))


SPECTRA, NEW = scattered(), scattered(12, seed=1)
FORMULA = "y ~ cols('nm*')"


@pytest.mark.parametrize(("window", "order"), [(5, 1), (7, 2), (21, 1), (37, 2)])
def test_a_derivative_is_scipys_and_carries_slopes_back(window, order):
    rng = np.random.default_rng(window)
    X, slopes = rng.normal(size=(6, 37)), rng.normal(size=(37, 2))
    expected = savgol_filter(X, window, 2, deriv=order)
    np.testing.assert_allclose(Derivative(window, order).apply(X), expected, atol=1e-12)
    for inner in Derivative(window, order), Detrend():
        for one in inner, ByStretch(inner, (0, 3, 25, 37), window):
            np.testing.assert_allclose(X @ one.back(slopes), one.apply(X) @ slopes, atol=1e-12)


@pytest.mark.parametrize("p", [3, 30])
@pytest.mark.parametrize("groups", [24, 9, 2])
def test_the_closed_form_is_the_best_of_explicit_refits(p, groups):
    rng = np.random.default_rng(p + groups)
    X, w = rng.normal(size=(24, 1 + p)), rng.uniform(0.3, 3, 24)
    Y, units = X[:, 1:3] + rng.normal(size=(24, 2)), np.arange(24) % groups
    rows = prepare(X.copy(), Y, w, Projection(unshrunk=(0,))).rows
    found = RidgeSearch.of(rows, units).best(rows.weigh(rows.Z))

    A = np.column_stack([np.ones(24), X])

    def solve(train, delta):
        penalty = np.diag([0, 0, *[delta] * p])
        return np.linalg.solve(
            A[train].T * w[train] @ A[train] + penalty, (A.T * w)[:, train] @ Y[train]
        )

    def msep(delta):
        errors = [(Y - A @ solve(units != g, delta)) * (units == g)[:, None] for g in range(groups)]
        return w @ sum(errors) ** 2 / w.sum()

    deltas = MULTIPLES * np.linalg.norm(rows.weigh(rows.Z), 2) ** 2
    curves = np.array([msep(delta) for delta in deltas])
    # Each error is raised by the doubt that the degrees of freedom of its residuals leave.
    B, penalised = A * np.sqrt(w)[:, None], np.diag([0, 0, *[1] * p])
    rests = [np.eye(24) - B @ np.linalg.solve(B.T @ B + d * penalised, B.T) for d in deltas]
    dofs = np.array([np.sum(rest**2) ** 2 / np.sum((rest @ rest) ** 2) for rest in rests])
    bounds = curves * (1 + 6 / dofs[:, None])
    np.testing.assert_allclose(found.bound, bounds.min(axis=0), rtol=1e-4)
    for j, best in enumerate(bounds.argmin(axis=0)):
        assert found.msep[j] == pytest.approx(curves[best, j], rel=1e-4)
        expected = solve(np.ones(24, bool), deltas[best])[2:, j]
        np.testing.assert_allclose(found.slopes[1:, j], expected, atol=1e-4)


def test_the_merged_equation_is_the_average_of_its_members_fitted_one_by_one():
    fit = calibrate(FORMULA + " + unshrunk(g)", SPECTRA, weights="w", nonlinear=True)
    spectrum = "cols('nm*')"
    total = 0
    for member in fit.members.itertuples():
        view, is_kernel = member.view, member.view.startswith("kernel")
        name, *steps = view.removeprefix("kernel(").removesuffix(")").split(", ")
        term = spectrum if name == "raw" else f"snv({spectrum})"
        for step in steps[: len(steps) - is_kernel]:
            if "deriv" in step:
                term = f"savgol({term}, {step.split()[-1]}, deriv={step[0]})"
            else:
                term = {"detrended": f"detrend({term})", "scaled": f"scale({term})"}[step]
        if is_kernel:
            term = f"kernel({term}, {steps[-1]})"
        elif "scaled" not in steps:
            term = f"part({term})"
        ends = slice(*(SPECTRA.columns.get_loc(end) for end in (member.first, member.last)))
        env = {"part": lambda X, ends=ends: X.iloc[:, ends.start : ends.stop + 1]}
        if member.weight > 1e-7 and "scaled" not in steps:
            own = ridge(f"y ~ {term} + unshrunk(g)", SPECTRA, df=member.df, weights="w", env=env)
        else:
            own = ridge(f"y ~ {spectrum} + unshrunk(g)", scaled(SPECTRA), df=member.df, weights="w")
            total += member.weight * own.predict(scaled(NEW))
            continue
        total += member.weight * own.predict(NEW)
    np.testing.assert_allclose(fit.predict(NEW), total, atol=1e-5)


def scaled(frame):
    """Over the spread that the factor leaves in the training rows."""
    X, root = SPECTRA.filter(like="nm"), np.sqrt(SPECTRA[["w"]].to_numpy())
    dummies = pd.get_dummies(SPECTRA["g"]).to_numpy(float) * root
    rest = X * root - dummies @ np.linalg.lstsq(dummies, X * root)[0]
    return frame.assign(**(frame[X.columns] / np.linalg.norm(rest, axis=0)))


@pytest.mark.parametrize("formula", [FORMULA, "y ~ msc(cols('nm*')) + g"])
def test_the_reported_error_is_that_of_calibrating_without_the_fold(formula):
    folds, options = np.arange(40) % 3, {"nonlinear": True, "weights": "w"}
    fit = calibrate(formula, SPECTRA, cv=folds, **options)
    parts = [
        calibrate(formula, SPECTRA[folds != f], **options).predict(SPECTRA[folds == f])
        for f in range(3)
    ]
    expected = pd.concat(parts).sort_index()
    np.testing.assert_allclose(fit.cv.predictions, expected, atol=1e-7)
    msep = np.average((expected - SPECTRA["y"]) ** 2, weights=SPECTRA["w"])
    assert fit.cv.rmsep == pytest.approx(np.sqrt(msep))


def test_noise_predicts_nothing_even_if_it_is_repeated():
    noise = SPECTRA.assign(y=np.random.default_rng(0).normal(size=40))
    thrice = pd.concat([noise] * 3, ignore_index=True)
    fit = calibrate(FORMULA, thrice)
    assert fit.cv.q2 < 0.05
    assert fit.members["rmsep"].min() > 0.7
    assert "80 exact repeats" in str(fit.summary())


def test_it_beats_ridge_where_there_is_scatter():
    meat = datasets.load("tecator")
    train, test = meat[:129], meat[172:]
    errors = [
        fit.evaluate(test)["rmsep"]
        for fit in (
            ridge("fat ~ cols('ch*')", train),
            calibrate("fat ~ cols('ch*')", train),
            calibrate("fat ~ cols('ch*')", train, nonlinear=True),
        )
    ]
    assert errors[0] > errors[1] > 2 * errors[2]


def test_each_response_is_calibrated_as_if_alone():
    both = calibrate("cbind(y, z) ~ cols('nm*')", SPECTRA)
    for name in "yz":
        alone = calibrate(f"{name} ~ cols('nm*')", SPECTRA)
        np.testing.assert_allclose(both.predict(NEW)[name], alone.predict(NEW), atol=1e-8)
    assert both.members.loc["z", "weight"].sum() == pytest.approx(1)


def test_neither_units_nor_the_order_of_rows_and_columns_matter():
    fit = calibrate(FORMULA, SPECTRA, nonlinear=True)

    def changed(frame):
        return frame.assign(**100 * frame.filter(like="nm"), y=3 * frame["y"] + 7)

    shuffled = (
        changed(SPECTRA).sample(frac=1, random_state=0).sample(frac=1, axis=1, random_state=0)
    )
    other = calibrate(FORMULA, shuffled, nonlinear=True)
    np.testing.assert_allclose(other.predict(changed(NEW)), 3 * fit.predict(NEW) + 7, atol=1e-5)


def test_the_spectrum_is_found_by_its_headings_or_by_its_shape():
    channels = SPECTRA.filter(like="nm").columns
    crossed = calibrate("y ~ g * cols('nm*')", SPECTRA)
    assert crossed.channel_weights.index.tolist() == channels.tolist()
    unnamed = SPECTRA[[*channels, "y"]].set_axis([*("c" * (j + 1) for j in range(48)), "y"], axis=1)
    expected = calibrate(FORMULA, SPECTRA).fittedvalues
    np.testing.assert_allclose(calibrate("y ~ .", unnamed).fittedvalues, expected)


def test_families_of_descriptors_are_no_spectrum():
    rng = np.random.default_rng(0)
    family = rng.normal(size=(30, 1)) + rng.normal(0, 0.1, (30, 14))
    mixed = rng.normal(size=(30, 40)) * 10 ** rng.uniform(-2, 2, 40)
    table = pd.DataFrame(np.hstack([family, mixed[:, :20], family**3, mixed[:, 20:], -family]))
    fit = calibrate("y ~ .", table.add_prefix("d").assign(y=family[:, 0]))
    assert set(fit.members["view"]) == {"raw", "Pareto scaled", "scaled down"}


def test_a_table_is_averaged_over_scalings_and_a_dict_over_its_formulas():
    hald = datasets.load("hald")
    assert {"raw", "scaled"} <= set(calibrate("y ~ .", hald).members["view"])
    views = {"raw": FORMULA, "snv": "y ~ snv(cols('nm*')) + g"}
    fit = calibrate(views, SPECTRA)
    parts = [
        one.weight * ridge(views[one.view], SPECTRA, df=one.df).predict(NEW)
        for one in fit.members.itertuples()
    ]
    assert len(parts) == 2
    np.testing.assert_allclose(fit.predict(NEW), sum(parts), atol=1e-7)


@pytest.mark.filterwarnings("ignore:A model with a kernel")
@pytest.mark.parametrize("nonlinear", [False, True])
def test_a_saved_or_pickled_calibration_predicts_the_same(nonlinear, tmp_path):
    fit = calibrate(FORMULA + " + g", SPECTRA, nonlinear=nonlinear, cv=3)
    new = NEW.assign(nm1010=NEW["nm1010"].mask(NEW.index == 2))
    expected = fit.predict(new, interval="prediction")
    assert expected.isna().any(axis=1).tolist() == (new.index == 2).tolist()
    fit.save(tmp_path / "model")
    for copy in load(tmp_path / "model"), pickle.loads(pickle.dumps(fit)):
        pd.testing.assert_frame_equal(copy.predict(new, interval="prediction"), expected)
        pd.testing.assert_series_equal(copy.params, fit.params)
    if not nonlinear:
        assert len(fit.params) == 2 + 2 * 48


def test_saving_a_kernel_warns_and_a_damaged_one_is_refused(tmp_path):
    with pytest.warns(UserWarning, match="training rows"):
        calibrate(FORMULA, SPECTRA, nonlinear=True).save(tmp_path / "a", intervals=False)
    with zipfile.ZipFile(tmp_path / "a") as old, zipfile.ZipFile(tmp_path / "b", "w") as new:
        document = json.loads(old.read("model.json"))
        document["expansion"]["channels"][0] = 48
        for name in old.namelist():
            new.writestr(name, json.dumps(document) if name == "model.json" else old.read(name))
    with pytest.raises(ValueError, match="out of range"):
        load(tmp_path / "b")


def test_summary_and_plots_show_the_weights():
    fit = calibrate("cbind(y, z) ~ cols('nm*') + unshrunk(g)", SPECTRA, cv=3)
    summary = fit.summary()
    for name in "views", "ranges":
        np.testing.assert_allclose(summary.tables[name].sum(), 100)
    assert fit.view_weights.index[0] in str(summary) and "g[T.b]" in summary.as_html()
    np.testing.assert_allclose(fit.channel_weights.mean(), 1)
    assert f"{fit.cv.rmsep_by_response['z']:.3f}" in str(side_by_side({"a": fit}, decimals=3))
    plt.switch_backend("agg")
    bars = fit.plot(response="z", color="g").axes[0].patches
    assert bars[0].get_width() == pytest.approx(100 * fit.view_weights["z"].max())
    assert len(fit.plot("spectra", color="y").collections[0].get_segments()) == 40
    plt.close("all")


def test_what_has_no_meaning_is_refused_with_the_reason():
    fit = calibrate(FORMULA, SPECTRA)
    with pytest.raises(AttributeError, match="average"):
        _ = fit.loadings
    for call, words in [
        (lambda: fit.transform(NEW), "no factors"),
        (lambda: fit.predict(NEW, type="terms"), "no sum"),
        (lambda: fit.predict(NEW, interval="prediction", method="cv+"), "search"),
        (lambda: calibrate(FORMULA, SPECTRA, scale=True), "averages over"),
        (lambda: calibrate(FORMULA, SPECTRA, keep=5), "one model"),
        (lambda: calibrate(FORMULA, SPECTRA[:3]), "at least 4"),
        (lambda: calibrate({"a": FORMULA, "b": "z ~ nm1000"}, SPECTRA), "responses"),
    ]:
        with pytest.raises(ValueError, match=words):
            call()


@pytest.mark.parametrize("method", [pls, ridge])
def test_the_default_does_not_scale_a_kernel(method):
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(2, 150))
    data = {"a": a, "b": b, "y": np.sin(2 * a) + b**2 + rng.normal(0, 0.2, 150)}
    fit, plain = (method("y ~ kernel(scale(.))", data, cv=3, scale=s) for s in ("auto", False))
    assert fit.cv.chosen.rmsep == plain.cv.chosen.rmsep < 0.5 * data["y"].std()


@pytest.mark.parametrize(
    ("other", "cause"), [("y ~ w + offset(z)", "offsets"), ("y ~ g:w", "main effects")]
)
def test_one_formula_of_a_dict_cannot_change_another(other, cause):
    with pytest.raises(ValueError, match=cause):
        calibrate({"one": "y ~ w", "other": other}, scattered())


def test_the_spectra_of_a_dict_name_their_formula():
    fit = calibrate({"snv": "y ~ snv(cols('nm*'))", "raw": "y ~ cols('nm*')"}, scattered())
    ax = fit.plot("spectra")
    is_snv = abs(ax.collections[0].get_segments()[0][:, 1].mean()) < 1e-9
    assert ax.get_ylabel().endswith("snv" if is_snv else "raw")
    plt.close()
