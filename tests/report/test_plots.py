"""Plots: each draws the fit's own numbers, for any method and shape, or says why it cannot."""

import io
import re

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text
from numpy.testing import assert_allclose

from contreg import compare, cpr, cr, datasets, lsrr, pls, ridge
from contreg.core.parameter import DELTA
from contreg.plots.kinds import KINDS
from contreg.plots.scales import ContinuumScale

pytestmark = pytest.mark.usefixtures("figures")
HALD, GASOLINE = datasets.load("hald"), datasets.load("gasoline")


def draw(fit, kind, **options):
    return fit.plot(kind, Figure().subplots(), **options)


def line(ax, label):
    return next(
        line for line in ax.lines if (line.get_gid() or line.get_label()).startswith(label)
    ).get_xydata()


PLANE, OF_FACTORS = {"biplot", "correlation"}, {"scores", "loadings", "vip"}
FITS = {
    "searched": (lambda: cr("y ~ .", HALD, [0, 0.5, 1], [2, 3], weights=np.arange(1.0, 14)), set()),
    "several": (lambda: pls("cbind(y, x4) ~ .", HALD, 3), {"surface"}),
    "no factor": (lambda: pls("y ~ .", HALD, 0), {"surface"} | PLANE | OF_FACTORS),
    "one predictor": (lambda: lsrr("y ~ x1 - 1", HALD), {"surface", "delta"} | PLANE),
    "ridge": (lambda: ridge("y ~ .", HALD), {"surface", "delta"} | PLANE),
    "power": (lambda: cpr("octane ~ .", GASOLINE[:20], ncomp=2), {"delta"}),
    "criterion": (
        lambda: cr("y ~ .", HALD, ncomp=2, criterion=lambda r2, var: r2 * var),
        {"surface", "trace", "delta"},
    ),
}


@pytest.mark.parametrize("case", FITS)
def test_every_kind_is_labelled_or_names_a_remedy(case):
    fit, refused = FITS[case][0](), FITS[case][1]
    for kind in KINDS:
        if kind in refused:
            with pytest.raises(ValueError, match="Use plot|fit.at"):
                fit.plot(kind)
        else:
            ax = draw(fit, kind)
            assert ax.get_xlabel(), kind
            assert ax.get_ylabel(), kind
            assert ax.has_data(), kind
    assert not plt.get_fignums()


def test_the_overview_marks_the_choice_and_draws_a_spectrum(monkeypatch):
    monkeypatch.setattr(plt, "show", lambda: pytest.fail("show was called"))
    fit, settings = pls("octane ~ .", GASOLINE), dict(matplotlib.rcParams)
    validation, slopes, prediction, residuals = fit.plot().axes
    assert_allclose(line(validation, "chosen"), [[fit.ncomp, fit.cv.rmsep.loc[1, fit.ncomp]]])
    assert slopes.get_xlabel() == "Wavelength (nm)"
    assert_allclose(slopes.lines[0].get_xydata().T, [range(900, 1701, 2), fit.params.iloc[1:]])
    assert_allclose(
        prediction.collections[0].get_offsets().T, [GASOLINE.octane, fit.cv.predictions]
    )
    assert_allclose(
        residuals.collections[0].get_offsets().T,
        [fit.cv.predictions, GASOLINE.octane - fit.cv.predictions],
    )
    assert dict(matplotlib.rcParams) == settings


def test_a_notebook_is_left_no_figure_to_show_again(monkeypatch):
    figure = pls("y ~ .", HALD, 2).plot("qq").figure
    figure._repr_mimebundle_()
    assert plt.get_fignums() == [figure.number]
    monkeypatch.setattr(matplotlib, "get_backend", lambda: "inline")
    figure._repr_mimebundle_()
    assert not plt.get_fignums()


def test_bands_are_the_intervals_of_the_response():
    fit = pls("cbind(y, x4) ~ .", HALD, 2, scale=True)
    ax = draw(fit, "coefficients", response="x4", standardize=False)
    assert_allclose(np.array(ax.collections[0].get_segments())[:, :, 1], fit.conf_int()["x4"][1:])
    assert_allclose(draw(fit, "coefficients").lines[0].get_ydata(), fit.std_params["y"])


def test_correlations_are_those_of_the_data():
    fit = cr("y ~ .", HALD, 0.5, 3, scale=True)
    drawn = draw(fit, "correlation", factors=(1, 3)).collections
    expected = np.corrcoef(HALD.T, fit.scores[[1, 3]].T)[:5, 5:]
    assert_allclose(np.vstack([dots.get_offsets() for dots in drawn]), expected, atol=1e-10)


@pytest.mark.parametrize(("kind", "label"), [("trace", "a"), ("delta", "Factor 1")])
def test_no_line_crosses_a_jump(kind, label):
    data = {"a": [10.0, 0, 0], "b": [0, 1.0, 0], "y": [1.0, 3, 0.5]}
    x, y = line(draw(cr("y ~ a + b - 1", data, 0.3, 1), kind), label).T
    (gap,) = np.flatnonzero(np.isnan(y))
    assert_allclose(10 ** x[[gap - 1, gap + 1]], 0.48277985, rtol=1e-5)


def test_colours_follow_the_rows_that_were_kept():
    data = HALD.assign(kiln=list("abaabbababbab"), x1=HALD.x1.mask(HALD.index == 0))
    fit = pls("y ~ . - kiln", data, 2)
    for dots in draw(fit, "scores", color="kiln").collections:
        assert_allclose(dots.get_offsets(), fit.scores[data.kiln[1:] == dots.get_label()])
    assert_allclose(draw(fit, "scores", color="y").collections[0].get_array(), HALD.y[1:])


def test_many_rows_are_thinned_but_keep_their_extremes():
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(30_000, 3)), columns=list("aby"))
    fit = pls("y ~ .", data, 1)
    errors = data["y"] - fit.cv.predictions
    for kind in ("residuals", "qq"):
        drawn = draw(fit, kind).collections[0].get_offsets()[:, 1]
        assert len(drawn) < 6000
        assert (drawn.min(), drawn.max()) == pytest.approx((errors.min(), errors.max()))


@pytest.mark.parametrize("kind", ["trace", "coefficients", "biplot", "correlation"])
def test_names_stay_text(kind):
    names = [r"$\no$", "_hidden", "<b>&", "$a$"]
    ax = draw(pls("`$^$` ~ .", HALD.set_axis([*names, "$^$"], axis=1), 2), kind)
    ax.figure.savefig(io.BytesIO(), dpi=30)  # bad mathematics would raise here
    shown = {text.get_text().strip() for text in ax.findobj(Text)}
    assert {name.replace("$", r"\$") for name in names} <= shown


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        ("score", {}, "Did you mean 'scores'?"),
        ("scores", {"factors": (1, 3)}, "the model has 2 factors"),
        ("biplot", {"factors": 1}, "must name 2 factors"),
        ("loadings", {"factors": 0}, "from 1 up"),
        ("qq", {"response": "z"}, "Choose from 'y'"),
        ("vip", {"color": "y"}, "color= does nothing in the vip plot"),
        (None, {}, "four panels"),
    ],
)
def test_a_bad_option_is_explained(kind, options, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        draw(pls("y ~ .", HALD, 2), kind, **options)


@pytest.mark.parametrize("seed", range(20))
def test_the_continuum_keeps_its_order_on_an_axis(seed):
    rng = np.random.default_rng(seed)
    rising, falling = (np.sort(10 ** rng.uniform(-9, 9, rng.integers(4))) for _ in range(2))
    values = np.array([0, *rising, np.inf, *-falling[::-1]])
    scale, ax = ContinuumScale(values), Figure().subplots()
    scale.label(ax.xaxis, DELTA)
    assert np.all(np.diff(scale(values)) > 0)
    assert np.all(np.diff(ax.get_xticks()) > 0)


@pytest.mark.parametrize(
    ("pattern", "start", "title"),
    [("{}.5", 900, "Wavelength"), ("{} cm-1", 4000, "Wavenumber (1/cm)"), ("x{}", 1, "Predictor")],
)
def test_a_spectrum_is_known_by_its_names(pattern, start, title):
    data = GASOLINE.iloc[:, :41].set_axis(
        ["y", *(pattern.format(start + j) for j in range(40))], axis=1
    )
    assert pls("y ~ .", data, 2).plot("vip").get_xlabel() == title


def test_figure_1_shows_every_minimum_clear_of_the_edge():
    comparison = compare("y ~ .", HALD, scale="once")
    ax, curves, errors = comparison.plot(), comparison.curves, comparison.table["rmsep"]
    assert_allclose(line(ax, "LSRR").T, [curves.index, curves["CR(1)"]])
    assert_allclose(line(ax, "best PCR"), [[1, errors["PCR"]]])
    assert_allclose(line(ax, "OLS")[:, 1], errors["OLS"])
    minima = np.column_stack([curves.idxmin(), curves.min()])
    places = (ax.transData + ax.transAxes.inverted()).transform(minima)
    assert np.all((places > 0.05) & (places < 0.99))
    assert ax.get_ylim()[1] < 2 * errors["OLS"]


def test_formulas_are_compared_under_each_method():
    comparison = compare({"all": "y ~ .", "two": "y ~ x1 + x2"}, HALD)
    for bars in comparison.plot().containers:
        expected = comparison.table.loc[bars.get_label(), "rmsep"]
        assert_allclose(bars.lines[0].get_ydata().astype(float), expected)
