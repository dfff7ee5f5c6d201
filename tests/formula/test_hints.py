"""A name is suggested only for a slip of the fingers."""

import pytest

from contreg.hints import did_you_mean


@pytest.mark.parametrize(
    ("word", "meant"), [("scael", "scale"), ("gama", "gamma"), ("lgo", "log"), ("NM900 ", "nm900")]
)
def test_a_slip(word, meant):
    assert did_you_mean(word, ["seed", meant, "delta"]) == f" Did you mean {meant!r}?"


@pytest.mark.parametrize(
    ("word", "other"), [("lag", "log"), ("penalty_factor", "na_action"), ("nm1101", "nm2110")]
)
def test_another_word(word, other):
    assert did_you_mean(word, [other]) == ""
