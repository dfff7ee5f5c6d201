"""Designs that outlive their data, their scope and their process."""

import copy
import json
import math
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import version1
from numpy.testing import assert_allclose, assert_array_equal

from contreg.formula import dump_design, load_design, model_frame

DATA = pd.DataFrame({"y": [1.0, 3, 2, 5], "x": [1.25, 2.125, 4.5, 9.75], "g": list("abab")})


def saved(formula, **env):
    state = dump_design(model_frame(formula, DATA, env=env).design)
    return json.loads(json.dumps(state, allow_nan=False))


def test_frames_pickle_and_copy_with_lambdas_closures_and_modules():
    offset = 2

    def raised(v, k=2):
        return v * raised(v, k - 1) if k else offset

    env = {"f": lambda v: np.sqrt(v) + math.pi, "raised": raised, "numpy": np}
    frame = model_frame("y ~ scale(f(x)) + raised(x) + numpy.sinc(x) + g", DATA, env=env)
    for twin in (pickle.loads(pickle.dumps(frame)), copy.deepcopy(frame)):
        assert_array_equal(twin.design.matrix(DATA)[0], frame.X)
        assert_array_equal(twin.relearn([0, 1, 2])[0], frame.relearn([0, 1, 2])[0])


def test_constants_are_kept_by_value():
    env = {"k": 2, "kept": ["a"], "codes": {"a": 5, "b": 7}, "top": np.inf}
    formula = "y ~ I(g in kept) + I(x^k) + g.map(codes) + pmin(x, top)"
    design = model_frame(formula, DATA, env=env).design
    env["kept"].append("b")
    loaded = load_design(json.loads(json.dumps(dump_design(design), allow_nan=False)))
    for model in (design, loaded):
        assert model.matrix({"x": 3, "g": "b"})[0].tolist() == [[0, 9, 7, 3]]


def test_no_training_rows_are_saved():
    design = model_frame("y ~ scale(x) + log(v)", DATA, env={"v": [11.5, 12, 13, 14]}).design
    assert not any(value in json.dumps(dump_design(design)) for value in ("2.125", "11.5"))
    assert not any(np.float64(value).tobytes() in pickle.dumps(design) for value in (2.125, 11.5))
    with pytest.raises(ValueError, match="no column 'v'"):
        design.matrix(DATA)


def test_own_functions_are_handed_in():
    state = saved("y ~ twice(x) + np.log(x)", twice=lambda v: 2 * v)
    with pytest.raises(ValueError, match="env={'twice': twice}"):
        load_design(state)
    design = load_design(state, {"twice": lambda v: 2 * v})
    assert design.matrix({"x": 1})[0].tolist() == [[2, 0]]


@pytest.mark.parametrize("name", ["print", "np.save", ".to_csv", "mean", {"function": "np.sinc"}])
def test_a_file_can_name_only_formula_functions(name):
    state = saved("y ~ log(x)")
    state["right"]["sources"][0]["node"]["call"] = name
    with pytest.raises(ValueError, match="not a formula function|not built in"):
        load_design(state, {"np": np, "print": print})


def places(state):
    for key in state if isinstance(state, dict) else range(len(state)):
        yield state, key
        if isinstance(state[key], (dict, list)):
            yield from places(state[key])


def test_damage_anywhere_gives_a_value_error_or_a_matrix_of_the_right_shape():
    state, refused = saved("y ~ x * g + poly(x, 2) + I(x > 2)"), 0
    for holder, key in list(places(state)):
        original = holder[key]
        for holder[key] in (None, -7, "?", [], {}):
            try:
                design = load_design(state)
                assert design.matrix(DATA)[0].shape == (4, 6)
            except ValueError:
                refused += 1
        holder[key] = original
    assert refused > 400
    with pytest.raises(ValueError, match="damaged"):
        load_design([])


VERSION_1 = json.loads(Path(version1.__file__).with_suffix(".json").read_text())


@pytest.mark.parametrize("container", ["pandas", "polars"])
@pytest.mark.parametrize("case", VERSION_1, ids=lambda case: case["design"]["formula"])
def test_a_design_saved_by_the_first_release_gives_the_matrix_that_it_gave(case, container):
    pytest.importorskip(container)
    design = load_design(case["design"], version1.ENV, version=1)
    saved_again = load_design(json.loads(json.dumps(dump_design(design))), version1.ENV)
    for model in (design, saved_again):
        # Another BLAS may round the last digit differently.
        assert_allclose(model.matrix(version1.new_rows(container))[0], case[container], 0, 1e-12)
