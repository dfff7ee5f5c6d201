"""Terms against patsy's own expansion of the same formula, written out in full."""

import re

import numpy as np
import pandas as pd
import patsy
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from contreg.formula import model_frame
from contreg.formula.algebra import expand

SETS = {"A": range(7), "B": range(4, 10), "R": range(8, 2, -1), "S": [0, 2, 3, 9], "E": [11, 12]}
OPERANDS = {name: list(factors) for name, factors in SETS.items()}
OPERANDS |= {f"v{j}": [j] for j in range(11)}


def random_formula(rng, depth):
    if depth == 0:
        return str(rng.choice([*OPERANDS, *SETS, *SETS]))
    left, right = random_formula(rng, depth - 1), random_formula(rng, rng.integers(depth))
    forms = ["{} + {}", "{} + {}", "{} - {}", "{} - ({})", "{} + ({})", "({}):({})", "{}:{}"]
    forms += ["{} * {}", "({}) / ({})", "({} - 1) * {}", "{} + ({} - 1)", "{} + 0 + {}"]
    forms += ["{} - 1 + {}", "{} + E**2 - {}"]
    return rng.choice(forms).format(left, right)


def by_patsy(text):
    written = re.sub("[ABRSE]", lambda m: f"({' + '.join(f'v{j}' for j in SETS[m[0]])})", text)
    terms = patsy.ModelDesc.from_formula(written).rhs_termlist
    factors = [tuple(int(factor.code[1:]) for factor in term.factors) for term in terms]
    return [term for term in factors if term], () in factors


@pytest.mark.parametrize("seed", range(30))
def test_runs_stand_in_for_their_factors_exactly(seed):
    rng = np.random.default_rng(seed)
    for _ in range(10):
        text = random_formula(rng, rng.integers(1, 4))
        assert expand(text, OPERANDS.get, rows=1) == by_patsy(text), text


@pytest.mark.parametrize("text", ["A**2", "(A + B)**3", "A / B", "A * A", "(A - v3):R", "A - A"])
def test_a_run_that_meets_itself(text):
    assert expand(text, OPERANDS.get, rows=1) == by_patsy(text)


def test_a_long_sum_keeps_its_order_and_its_intercept():
    pairs = [f"v{i}:v{j}" for i in range(11) for j in range(i)]
    text = " + ".join([*pairs[:30], "0", *pairs[30:]]) + " - " + " - ".join(pairs[10:40])
    assert expand(text, OPERANDS.get, rows=1) == by_patsy(text)


@pytest.fixture
def wide():
    return pd.DataFrame(np.random.default_rng(0).normal(size=(3, 1201))).add_prefix("v")


def test_more_interactions_than_patsy_can_recurse_through(wide):
    frame = model_frame(
        "v0 ~ " + " + ".join(f"v{j}:v{j + 1}" for j in range(1, 1200)), wide, env={}
    )
    assert_array_equal(frame.X, wide.to_numpy()[:, 1:-1] * wide.to_numpy()[:, 2:])


def test_a_long_sum_inside_a_call(wide):
    signs = np.resize([1, -1, -1], 500)
    text = "".join(f" {'+' if sign > 0 else '-'} v{j}" for j, sign in enumerate(signs, 1))
    frame = model_frame(f"v0 ~ I(0 {text})", wide, env={})
    assert_allclose(frame.X[:, 0], wide.to_numpy()[:, 1:501] @ signs)
    removed = " - ".join(wide.columns[1:501])
    frame = model_frame(f"v0 ~ rowSums(. - {removed})", wide, env={})
    assert_allclose(frame.X[:, 0], wide.to_numpy()[:, 501:].sum(axis=1))


def test_brackets_around_a_term_cost_nothing(wide):
    frame = model_frame(f"v0 ~ {'(' * 2000}v1{')' * 2000}", wide, env={})
    assert list(frame.design.predictors) == ["v1"]


@pytest.mark.parametrize(
    "right",
    [
        f"I({'(' * 300}v1{')' * 300})",
        f"{'abs(' * 150}v1{')' * 150}",
        f"I({' * '.join(['v1'] * 500)})",
        f"I({' + '.join(['v1'] * 20_000)})",
        ":".join(["v1", "v2"] * 2000),
    ],
    ids=["brackets", "calls", "product", "sum", "interaction"],
)
def test_too_much_nesting_is_refused_plainly(wide, right):
    with pytest.raises(ValueError, match="nested"):
        model_frame(f"v0 ~ {right}", wide, env={})


def test_a_product_of_many_factors_is_refused_before_it_is_expanded(wide):
    with pytest.raises(MemoryError, match="1,073,741,823 terms"):
        model_frame("v0 ~ " + " * ".join(wide.columns[1:31]), wide, env={})
