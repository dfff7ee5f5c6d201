"""What a reader sees, measured on the drawn figure: names, legends, outliers and scales."""

import pickle
from functools import cache
from itertools import combinations

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text
from numpy.testing import assert_allclose

from contreg import compare, cr, datasets, pls, ridge
from contreg.plots.kinds import KINDS

pytestmark = pytest.mark.usefixtures("figures")
HALD, GASOLINE = datasets.load("hald"), datasets.load("gasoline")


def table(p, n=80, name="v_{}_"):
    rng = np.random.default_rng(p)
    X = rng.normal(size=(n, p)) + rng.normal(size=(n, 1))
    names = [name.format(chr(97 + j % 26) * (1 + j // 26)) for j in range(p)]
    y = X[:, :3].sum(axis=1) + rng.normal(size=n)
    return pd.DataFrame(X, [f"row {i}" for i in range(n)], names).assign(y=y)


@cache
def fitted(case):
    if case == "spectrum":
        return cr("octane ~ .", GASOLINE, ncomp=[2, 3])
    data = table(20)
    data.iloc[:3, -1] += 15
    return cr("y ~ .", data, ncomp=[2, 3])


@cache
def long_search():
    """The response needs every principal component, so PCR runs far beyond the rest."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(150, 45)) * np.linspace(3, 1, 45)
    y = X @ rng.normal(size=45) + 0.1 * rng.normal(size=150)
    return cr("y ~ .", pd.DataFrame(X).add_prefix("x").assign(y=y))


def drawn(ax):
    ax.figure.canvas.draw()
    return ax


def names(ax):
    return [text for text in ax.texts if text.get_visible() and text.get_text()]


def remarks(ax):
    return " ".join(child.get_xlabel() for child in ax.child_axes)


def writing(ax):
    """All upright text. The boxes of slanted text overlap where its letters do not."""
    texts = [*names(ax), ax.xaxis.label, ax.yaxis.label]
    texts += [child.xaxis.label for child in ax.child_axes]
    texts += [child for child in ax.get_children() if type(child) is Text]
    for axis in (ax.xaxis, ax.yaxis):
        low, high = sorted(axis.get_view_interval())
        ticks = zip(axis.get_majorticklocs(), axis.get_majorticklabels(), strict=True)
        texts += [text for place, text in ticks if low <= place <= high]
    if ax.get_legend():
        texts += ax.get_legend().get_texts()
    return [t for t in texts if t.get_text() and t.get_visible() and t.get_rotation() % 90 == 0]


def assert_legible(figure):
    figure.canvas.draw()
    boxes = [(t.get_text(), Text.get_window_extent(t)) for ax in figure.axes for t in writing(ax)]
    for (one, a), (other, b) in combinations(boxes, 2):
        assert not a.overlaps(b), (one, other)
    for text, box in boxes:
        assert figure.bbox.padded(1).count_contains(box.corners()) == 4, text
    for ax in figure.axes:
        if not ax.get_legend():
            continue
        box = ax.get_legend().get_window_extent()
        if not box.overlaps(ax.bbox):
            continue
        for line in ax.lines:
            corners = line.get_transform().transform(line.get_xydata())
            along = np.linspace(corners[:-1], corners[1:], 50).reshape(-1, 2)
            assert not box.count_contains(np.vstack([corners, along])), line.get_label()
        for dots in ax.collections:
            assert not box.count_contains(ax.transData.transform(dots.get_offsets()))


@pytest.mark.parametrize("kind", [*KINDS, "overview"])
@pytest.mark.parametrize("case", ["table", "spectrum"])
def test_nothing_overlaps_even_after_pickling(case, kind):
    figure = fitted(case).plot(kind).figure
    assert_legible(pickle.loads(pickle.dumps(figure)))


@pytest.mark.parametrize("formulas", ["y ~ .", {"all": "y ~ .", "two": "y ~ x1 + x2"}])
def test_a_comparison_is_legible(formulas):
    assert_legible(pickle.loads(pickle.dumps(compare(formulas, HALD).plot().figure)))


def test_a_legend_with_no_empty_corner_leaves_the_plot():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.uniform(size=(900, 3)), columns=list("aby"))
    fit, labels = pls("y ~ a", data, 1), rng.choice(["left", "right"], 900)
    for ax in (None, plt.subplots()[1]):
        ax = fit.plot("scores", ax, color=labels)
        assert_legible(ax.figure)
        assert not ax.get_legend().get_window_extent().overlaps(ax.bbox)


@pytest.mark.parametrize("along", [None, "df"])
@pytest.mark.parametrize("p", [8, 19, 30])
def test_every_line_of_a_trace_is_named_at_its_end(p, along):
    fit = ridge("y ~ .", table(p))
    for ax in (plt.subplots()[1], None):
        ax = fit.plot("trace", ax, along=along)
        assert_legible(ax.figure)
        ends = {text.get_text(): text.xy[1] for text in names(ax)}
        assert ends == pytest.approx(fit.at(delta=0).params.iloc[1:].to_dict())
    ax.figure.set_size_inches(6, 4)
    assert_legible(ax.figure)


def test_a_trace_says_what_it_leaves_out():
    ax = drawn(ridge("y ~ .", table(41)).plot("trace"))
    assert len(names(ax)) == 30
    assert "left out: 11 predictors" in remarks(ax)


@pytest.mark.parametrize("kind", ["trace", "coefficients", "correlation"])
def test_long_names_that_are_alike_stay_different(kind):
    data = table(5, name="concentration of metal {} in the upper soil layer")
    ax = drawn(pls("y ~ .", data, 2).plot(kind))
    texts = ax.get_xticklabels() if kind == "coefficients" else names(ax)
    assert len({text.get_text() for text in texts} - {"y"}) == 5


@pytest.mark.parametrize("kind", ["prediction", "residuals", "qq"])
def test_gross_errors_are_named_at_their_points(kind):
    fit = fitted("table")
    shown = {text.get_text(): text.xy[1] for text in names(drawn(fit.plot(kind)))}
    heights = fit.cv.predictions
    if kind != "prediction":
        heights = fit.diagnostics()["held_out"]
    assert shown == pytest.approx(heights.iloc[:3].to_dict())
    assert not names(drawn(pls("y ~ .", table(4), 2).plot(kind)))


@pytest.mark.parametrize("kind", ["scores", "biplot", "outliers"])
def test_outliers_that_mask_each_other_are_named(kind):
    data = table(5, n=40)
    data.iloc[:8] += 30
    ax = drawn(pls("y ~ .", data, 2).plot(kind))
    assert set(data.index[:8]) <= {text.get_text() for text in names(ax)}


@pytest.mark.parametrize("color", [None, "x1"])
def test_the_prediction_plot_states_the_error_of_its_response(color):
    fit = pls("cbind(y, x4) ~ .", HALD, 2)
    error = np.sqrt(np.mean((fit.cv.predictions["x4"] - HALD.x4) ** 2))
    assert f"RMSEP = {error:.3g}," in remarks(fit.plot("prediction", response="x4", color=color))


@pytest.mark.parametrize(("noise", "trends"), [(0, 0), (1e-6, 1)])
def test_rounding_error_gets_no_trend_line(noise, trends):
    data = table(3)
    data["y"] = 50 + data.v_a_ - data.v_b_ + noise * data.y
    fit = pls("y ~ .", data, 3)
    assert len(fit.plot("residuals").lines) == 1 + trends
    assert len(fit.plot("qq").lines) == trends


def test_pcr_is_followed_to_its_minimum_without_crowding_the_rest():
    fit = long_search()
    errors = fit.cv.rmsep
    common, best = errors.dropna(axis=1).columns[-1], errors.loc[np.inf].idxmin()
    assert best > 2 * common
    ax = fit.plot("validation")
    assert_legible(ax.figure)
    places = [[common, errors.loc[np.inf].min()], [best, errors.loc[np.inf].min()]]
    shared, lowest = (ax.transData + ax.transAxes.inverted()).transform(places)
    assert shared[0] > 0.55
    assert np.all((lowest > 0) & (lowest < 1))
    ax = fit.plot("surface")
    assert_legible(ax.figure)
    assert (ax.transData + ax.transAxes.inverted()).transform([0, common + 1])[1] > 0.55
    assert "blank: not tried" in remarks(ax)


def test_a_held_delta_is_told_from_a_gamma():
    fit = cr("octane ~ .", GASOLINE)
    held = {f"{gamma:.3g}*" for gamma in fit.analysis.tuning.method.held}
    ticks = {text.get_text() for text in fit.plot("surface").get_xticklabels()}
    assert held
    assert {tick for tick in ticks if "*" in tick} == held
    assert {"0", "1", "∞"} <= ticks


def test_wide_intervals_leave_the_slopes_visible():
    data = table(4)
    data["twin"] = data.v_a_ + 1e-4 * np.random.default_rng(0).normal(size=len(data))
    fit = pls("y ~ .", data, 1, scale=False)
    ax = fit.plot("coefficients")
    assert ax.get_ylim()[1] < 5 * fit.params.iloc[1:].abs().max()
    assert "off the scale: 2 intervals" in remarks(ax)


def test_slopes_without_an_interval_are_marked():
    ax = cr("y ~ .", HALD.assign(total=HALD.x1 + HALD.x2), 0, 1).plot("coefficients")
    (marks,) = [line for line in ax.lines if line.get_marker() == "x"]
    assert marks.get_xdata().tolist() == [0, 1, 4]


def test_a_predictor_can_be_the_colour():
    dots = pls("y ~ .", HALD, 2, scale=True).plot("scores", color="x2").collections[0]
    assert_allclose(dots.get_array(), HALD.x2)


def test_each_response_has_its_own_importances():
    data = table(4, n=400)
    data["z"] = data.v_d_ - data.v_a_
    ax = pls("cbind(y, z) ~ .", data, 3).plot("vip", response="z")
    heights = np.array([bar.get_height() for bar in ax.patches])
    assert set(np.flatnonzero(heights > 1)) == {0, 3}
    assert_allclose(np.mean(heights**2), 1)


def test_a_shuffled_spectrum_with_a_gap_beside_another_predictor():
    waves = [*range(900, 960, 2), *range(1200, 1260, 2)]
    channels = [f"nm{wave}" for wave in waves]
    shuffled = list(np.random.default_rng(0).permutation(channels))
    data = GASOLINE[["octane", *shuffled]].assign(heat=np.linspace(0, 0.01, 60))
    fit = pls("octane ~ .", data, 3)
    ax = fit.plot("coefficients")
    assert_legible(ax.figure)
    curve, point = (line.get_xydata() for line in ax.lines[:2])
    expected = np.insert(np.column_stack([waves, fit.params[channels]]), 30, np.nan, axis=0)
    assert_allclose(curve, expected)
    assert_allclose(point, [[ax.get_xticks()[-1], fit.params["heat"]]])
    assert ax.get_xticklabels()[-1].get_text() == "heat"
    ax = drawn(fit.plot("trace"))
    assert [text.get_text() for text in names(ax)] == ["heat"]
    assert ax.figure.axes[1].get_ylabel() == "Wavelength (nm)"
