"""The plots of a test set, of the rows that are refused, and of what makes one odd."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

from benchmarks.spectra import simulate
from cases import DATA
from contreg import calibrate, ols, pls

TRAIN, TEST = simulate(60, 60)[:40], simulate(60, 60)[40:]
MODELS = {
    "fit": lambda: pls("y ~ .", TRAIN, 3),
    "calibration": lambda: calibrate("y ~ .", TRAIN, cv=3),
    "without rows": lambda: pls("y ~ .", TRAIN, 3).adjust(TRAIN),
}


def draw(model, kind, **options):
    return model.plot(kind, Figure().subplots(), **options)


def new_points(ax):
    return next(dots for dots in ax.collections if dots.get_label() == "new").get_offsets().T


@pytest.mark.parametrize("name", MODELS)
def test_new_rows_are_drawn_where_the_tables_put_them(name):
    model, new = MODELS[name](), TEST.copy()
    new.loc[45, "nm1030"] += 3
    table = model.diagnostics(new)
    assert_allclose(new_points(draw(model, "prediction", new=new)), [new.y, model.predict(new)])
    ax = draw(model, "outliers", new=new)
    assert_allclose(new_points(ax).T, table[["score_distance", "orthogonal_distance"]])
    assert ax.lines[1].get_ydata()[0] == table["orthogonal_limit"].iloc[0]
    wavelengths, shares = draw(model, "contributions", new=new).lines[0].get_xydata().T
    assert wavelengths[shares.argmax()] == 1030 and shares.max() > 80


def test_a_contribution_is_what_the_best_correction_removes():
    data = DATA["hald"]
    fit, row = ols("y ~ .", data), data[:1].drop(columns="y").assign(x2=60.0)
    heights = [bar.get_height() for bar in draw(fit, "contributions", new=row).patches]
    for name, height in zip(row, heights, strict=True):
        steps = np.array([-1, 0, 1])
        moved = pd.concat([row.assign(**{name: row[name] + step}) for step in steps])
        a, b, c = np.polyfit(steps, fit.diagnostics(moved)["score_distance"] ** 2, 2)
        assert height == pytest.approx(100 * b**2 / (4 * a) / c, rel=1e-4)


def test_a_wrong_reference_value_shows_though_the_fit_interpolates():
    data = TRAIN.assign(y=TRAIN.y + 30 * (TRAIN.index == 5))
    heights = draw(ols("y ~ .", data), "residuals").collections[0].get_offsets()[:, 1]
    assert heights[5] == pytest.approx(30, abs=3)


def test_requests_that_cannot_be_met():
    fit = MODELS["fit"]()
    with pytest.raises(ValueError, match="row='x' is not the label"):
        draw(fit, "contributions", row="x")
    with pytest.raises(ValueError, match="no row with all predictors"):
        draw(fit, "outliers", new=TEST.assign(nm1000=np.nan))
    with pytest.raises(ValueError, match="new= does nothing"):
        draw(fit, "qq", new=TEST)
    with pytest.raises(ValueError, match="Give the rows to draw"):
        draw(fit.adjust(TEST), "outliers")
