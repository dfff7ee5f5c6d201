"""A spectrum's axis: ranges, filters and new data follow it, whatever the columns' order."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import savgol_filter

from contreg import datasets
from contreg.formula import dump_design, find_axis, load_design, model_frame

GASOLINE = datasets.load("gasoline")
SPECTRA = GASOLINE.drop(columns="octane")


def build(right, data=GASOLINE, **env):
    return model_frame(f"octane ~ {right}", data, env=env)


def channels(first, last):
    return [f"nm{nm}" for nm in range(first, last + 1, 2)]


@pytest.mark.parametrize(
    ("positions", "breaks"),
    [
        ([*range(900, 950, 2), *range(1000, 1050, 2)], [25]),
        ([*range(900, 920, 2), *range(922, 950, 2)], [10]),
        ([900, *range(950, 990, 2), 1100], [1, 21]),
        (np.round(900 + 1.4 * np.arange(60)), []),
        (np.round(900 + 1.05 * np.arange(60)), []),
        (np.round(1e7 / np.linspace(12_000, 3000, 200), 2), []),
        ([*np.arange(400, 450, 0.5), *range(450, 500, 2)], []),
        (np.delete(np.round(4000 - 3.857 * np.arange(50), 3), [20, 21]), [20]),
    ],
)
def test_gaps_are_told_from_uneven_steps(positions, breaks):
    assert find_axis([f"{position:.10g}" for position in positions]).breaks.tolist() == breaks


@pytest.mark.parametrize(
    ("pattern", "first", "unit", "is_spectrum"),
    [
        ("nm{}", 900, "nm", True),
        ("{} cm-1", 900, "cm", True),
        ("{},5 (1/cm)", 900, "cm", True),
        ("X{}", 900, "", True),
        ("x{}", 1, "", False),
        ("{}", -5, "", False),
        ("f(cols('nm*'))[{}]", 0, "", False),
    ],
)
def test_headings(pattern, first, unit, is_spectrum):
    axis = find_axis(["fat", *(pattern.format(first + j) for j in range(20))])
    assert (axis.unit, axis.is_spectrum) == (unit, is_spectrum)
    assert_array_equal(axis.columns, range(1, 21))
    assert_array_equal(np.floor(axis.positions), range(first, first + 20))


def test_the_design_knows_its_axis_also_when_loaded():
    design = build(
        "g + cols(900, 1000) + cols(1200, 1300)", GASOLINE.assign(g=["a", "b"] * 30)
    ).design
    for axis in (design.axis, load_design(dump_design(design)).axis):
        assert (axis.columns[0], axis.positions[51], axis.breaks.tolist()) == (1, 1200, [51])
    assert build("C(year)", GASOLINE.assign(year=np.arange(60) // 2 + 1990)).design.axis is None


def test_two_ranges_are_joined():
    frame = build('snv(cols("nm900", "nm1100") + cols("nm1400", "nm1600"))')
    chosen = GASOLINE[channels(900, 1100) + channels(1400, 1600)]
    assert list(frame.design.predictors) == list(chosen)
    assert_allclose(
        frame.X, chosen.sub(chosen.mean(axis=1), axis=0).div(chosen.std(axis=1), axis=0)
    )


def test_each_stretch_is_filtered_alone():
    gappy = GASOLINE.drop(columns=channels(1300, 1400))
    stretches = GASOLINE[channels(900, 1298)], GASOLINE[channels(1402, 1700)]
    expected = np.hstack([savgol_filter(part, 11, 2, deriv=1) for part in stretches])
    frame = build("savgol(., 11, 2, 1)", gappy)
    assert_allclose(frame.X, expected, atol=1e-14)
    assert_array_equal(load_design(dump_design(frame.design)).matrix(GASOLINE)[0], frame.X)


def test_two_instruments_are_filtered_apart():
    other = SPECTRA.iloc[:, :30].rename(columns=lambda name: f"raman{name[2:]}")
    expected = np.hstack([savgol_filter(part, 5, 2) for part in (SPECTRA, other)])
    assert_allclose(build("savgol(., 5)", GASOLINE.join(other)).X, expected, atol=1e-14)


@pytest.mark.parametrize("right", ["savgol(., 11, 2, 1)", "cols('nm950', 'nm1050')"])
def test_headings_sorted_as_text(right):
    ordered, shuffled = build(right), build(right, GASOLINE.sort_index(axis=1))
    assert list(shuffled.design.predictors) == list(ordered.design.predictors)
    assert_allclose(shuffled.X, ordered.X, atol=1e-14)


def test_a_range_of_numbers_takes_the_channels_in_it():
    assert list(build("cols(400, 905)").design.predictors) == channels(900, 904)
    odd = GASOLINE.rename(
        columns=lambda name: name.replace("nm", "") + ".1357" * (name != "octane")
    )
    assert list(build("cols(903, 900)", odd).design.predictors) == ["902.1357", "900.1357"]


def test_a_range_in_a_table_follows_the_frame():
    table = pd.DataFrame([range(5)], columns=["octane", "x1", "x3", "age", "x2"])
    assert list(build("cols(x1, x2)", table).design.predictors) == ["x1", "x3", "age", "x2"]


@pytest.mark.parametrize(
    ("right", "message"),
    [
        ("cols(100, 200)", "run from 900 to 1700"),
        ("cols('nm1101', 'nm1200')", "no column 'nm1101'. Its columns are"),
        ("savgol(cols(900, 904) + cols(1000, 1100), 5)", "'nm900' to 'nm904' has only 3"),
        ("savgol(., 5)", "would filter 'temperature'"),
    ],
)
def test_refusals(right, message):
    with pytest.raises(ValueError, match=message):
        build(right, GASOLINE.assign(temperature=20.5))


def test_new_headings_are_matched_by_value():
    numbered = SPECTRA.rename(columns=lambda name: int(name[2:]))
    design = build(".", numbered.join(GASOLINE.octane)).design
    assert_array_equal(design.matrix(numbered.rename(columns="{:.2f}".format))[0], SPECTRA)
    assert_array_equal(build(".").design.matrix(SPECTRA.add_suffix(".0"))[0], SPECTRA)
    with pytest.raises(ValueError, match="no column 'q1.1'"):
        build(".", {"octane": [1], "q1.1": [2]}).design.matrix({"q1.10": [2]})


@pytest.mark.parametrize("right", ["own(.)", "cbind(cols(900, 1200), cols(1202, 1700))"])
def test_the_axis_survives_a_function(right):
    axis = build(right, own=lambda X: np.sqrt(np.abs(X.to_numpy()))).design.axis
    assert (axis.unit, axis.positions.tolist()) == ("nm", list(range(900, 1701, 2)))


def test_no_axis_is_made_up_when_the_width_changes():
    assert build("own(cols('nm*'))", own=lambda X: np.diff(X)).design.axis is None
