"""The shipped data sets load whole, and each is described."""

import csv
from pathlib import Path

import pytest

from contreg import datasets

FOLDER = Path(__file__).parents[1] / "data"
SHAPES = {
    "gasoline": (60, 402),
    "hald": (13, 5),
    "linnerud": (20, 6),
    "longley": (16, 7),
    "oliveoil": (16, 12),
    "prostate": (97, 10),
    "tecator": (215, 104),
    "wine": (178, 14),
}


def test_every_file_is_listed_with_its_size():
    listing = datasets.listing()
    assert datasets.names() == sorted(path.stem for path in FOLDER.glob("*.csv"))
    assert {row.Index: (row.rows, row.columns) for row in listing.itertuples()} == SHAPES
    assert listing.loc["tecator", "formula"] == 'fat ~ cols("ch*")'


@pytest.mark.parametrize("name", SHAPES)
def test_the_frame_is_exactly_the_file(name):
    with open(FOLDER / f"{name}.csv", newline="") as file:
        header, *rows = csv.reader(file)
    frame = datasets.load(name)
    assert list(frame.columns) == header
    for column, cells in zip(header, zip(*rows, strict=True), strict=True):
        parse = {"sample": str, "subset": str, "cultivar": str, "train": "True".__eq__}.get(
            column, float
        )
        assert frame[column].tolist() == [parse(cell) for cell in cells]


def test_editing_a_frame_does_not_reach_the_next():
    edited = datasets.load("hald")
    edited.loc[0, "y"] = 0.0
    assert datasets.load("hald").loc[0, "y"] == 78.5


@pytest.mark.filterwarnings("error")
def test_a_column_is_added_to_a_spectrum_without_a_fragmentation_warning():
    gasoline = datasets.load("gasoline")
    gasoline["train"] = gasoline.index < 50
    assert gasoline["train"].sum() == 50


@pytest.mark.parametrize("name", SHAPES)
def test_a_description_gives_source_terms_and_columns(name):
    text = datasets.describe(name)
    first, *_, last = datasets.load(name).columns
    for part in ("Source:", "Terms:", f"`{first}`", f"`{last}`"):
        assert part in text
    assert repr(text) == text


@pytest.mark.parametrize("function", [datasets.load, datasets.describe])
@pytest.mark.parametrize(("typed", "meant"), [("gasolene", "gasoline"), ("HALD", "hald")])
def test_a_misspelt_name_gets_the_nearest(function, typed, meant):
    with pytest.raises(ValueError, match=f"Did you mean '{meant}'"):
        function(typed)


@pytest.mark.parametrize("name", ["iris", "../tests/reference/fits", None])
def test_an_unknown_name_gets_the_choices(name):
    with pytest.raises(ValueError, match="Choose from gasoline, hald, linnerud"):
        datasets.load(name)
