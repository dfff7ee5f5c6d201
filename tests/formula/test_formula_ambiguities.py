"""Frames as people save them: one note each, and none on ordinary data."""

import io

import numpy as np
import pandas as pd
import pytest

from contreg import datasets
from contreg.formula import model_frame

GASOLINE, HALD = datasets.load("gasoline"), datasets.load("hald")


def notes(formula, data, **options):
    return model_frame(formula, data, env={}, **options).notes


def the_note(formula, data):
    (note,) = notes(formula, data)
    return note


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("Sample ID", np.arange(60) * 7 % 61),
        ("sampleNo", np.arange(60) // 3),
        ("Probe", np.arange(1, 61)),
        ("Probe", [f"S{i // 3}" for i in range(60)]),
    ],
)
@pytest.mark.parametrize("first", [True, False])
def test_a_label_beside_a_spectrum(name, values, first):
    label = pd.DataFrame({name: values})
    data = label.join(GASOLINE) if first else GASOLINE.join(label)
    assert f"{name!r} looks like a label" in the_note("octane ~ .", data)
    assert not notes(f"octane ~ . - `{name}`", data)
    assert not notes(f"octane ~ . + `{name}`", data)
    assert not notes("octane ~ .", data, groups=name)


def test_a_label_inside_a_pretreatment():
    assert "'id'" in the_note("octane ~ snv(.)", GASOLINE.assign(id=range(60)))


def test_covariates_beside_a_spectrum_are_ordinary():
    rng = np.random.default_rng(0)
    others = {"age": rng.integers(20, 80, 60), "site": list("abc") * 20, "sample mass": 1.5}
    assert not notes("octane ~ .", GASOLINE.assign(**others))


def test_the_responses_heading_twice():
    data = pd.read_csv(io.StringIO(HALD[[*HALD, "y"]].to_csv(index=False)))
    assert "'y.1' is a predictor" in the_note("y ~ .", data)
    assert not notes("y ~ x1 + y.1", data)


@pytest.mark.parametrize("gap", [False, True])
def test_a_row_of_totals(gap):
    data = HALD.assign(x1=HALD.x1.mask((HALD.index == 2) & gap))
    data.loc["Total"] = data.sum().round(1)
    assert "The last row, Total, is the total" in the_note("log(y) ~ .", data)
    assert not notes("y ~ .", data, subset="y < 1000")


@pytest.mark.parametrize("standards", [[0, 10, 20, 30], [1, 2, 3, 4, 10]])
def test_standards_that_happen_to_add_up_are_ordinary(standards):
    signal = 0.05 * np.array(standards) + np.resize([0.001, -0.001], len(standards))
    assert not notes("y ~ x", {"x": standards, "y": signal})


def test_a_sparse_column():
    data = GASOLINE[:30].assign(notes=["redo", "ok", "ok", "redo", "ok"] + [None] * 25)
    assert "'notes' is empty in 25 of 30 rows" in the_note("octane ~ .", data)
    assert not notes("octane ~ nm900 + notes", data)


def test_empty_rows_and_unmeasured_responses_are_ordinary():
    assert not notes("y ~ .", HALD.reindex(range(40)))
    assert not notes("y ~ .", HALD.reindex(range(40)).fillna({"y": 1}))
    assert not notes("y ~ .", HALD.assign(y=HALD.y[:4]))


@pytest.mark.parametrize(
    ("levels", "message"),
    [
        (["AA", "Aa", "aa"], "differ only in case"),
        (["north", "north.", "south"], "a final stop"),
        (["north", "north ", "south"], "'north', 'north '"),
        (["caf\u00e9", "cafe\u0301", "tea"], "Unicode form"),
        (["21 °C", "25 °C", "30.5 °C"], "numbers with a unit, such as '21 °C'"),
    ],
)
def test_levels_that_may_not_be_levels(levels, message):
    data = HALD.assign(g=np.resize(levels, 13))
    assert message in the_note("y ~ .", data)
    assert not notes("y ~ . - g + C(g)", data)


@pytest.mark.parametrize(
    "levels",
    [
        ["1st", "2nd", "3rd"],
        ["A1", "A2", "B1"],
        ["1a", "1b", "2a"],
        ["2WD", "4WD"],
        ["1A", "2A", "3A"],
    ],
)
def test_ordinary_levels(levels):
    assert not notes("y ~ .", HALD.assign(g=np.resize(levels, 13)))


@pytest.mark.parametrize(
    ("name", "formula"),
    [
        ("gasoline", "octane ~ ."),
        ("hald", "y ~ ."),
        ("longley", "TOTEMP ~ ."),
        ("linnerud", "cbind(Weight, Waist, Pulse) ~ ."),
        ("oliveoil", "cols('yellow', 'syrup') ~ cols('Acidity', 'DK')"),
        ("tecator", "fat ~ ."),
    ],
)
def test_the_shipped_data_is_ordinary(name, formula):
    assert not notes(formula, datasets.load(name))


PLAIN = HALD.to_csv(index=False, lineterminator="\n")
MERGED = "Clinker,,,,Heat\n" + PLAIN


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HALD.T.to_csv(), "value in column 'Unnamed: 0'.*transpose"),
        (HALD.T.to_csv(header=False), "value in column 'x1'.*transpose"),
        (PLAIN.replace("y\n", "y\n%,%,%,%,\n"), "'x1' holds numbers mixed with text: '%'"),
        (PLAIN.replace("y\n", "y\n,%,%,%,cal\n"), "'y' holds numbers mixed with text: 'cal'"),
        (PLAIN.replace("x2", ""), "'Unnamed: 1' had no heading.*follows 'x1'.*merged"),
        (MERGED, "value in row 0.*header="),
        (HALD.assign(x1=[f"{i} °C" for i in range(13)]).to_csv(index=False), "the unit '°C'"),
    ],
)
def test_a_message_states_what_was_seen(text, message):
    with pytest.raises(ValueError, match=message) as raised:
        notes("y ~ .", pd.read_csv(io.StringIO(text)))
    assert "skiprows" not in str(raised.value) and "index_col" not in str(raised.value)
