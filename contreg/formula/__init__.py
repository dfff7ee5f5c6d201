"""From a formula and a frame to labelled matrices, and the same again on new data.

`algebra` has patsy expand a formula into terms, `names` resolves the expressions in them,
`learning` takes from the rows what those need, and `coding` lays out the columns. `frame` runs
these steps, and the `Design` that it leaves behind replays them on new rows. `marks` reads
unshrunk() and offset(), and `model_terms` leads from the columns back to the terms.
"""

from contreg.formula.axis import Axis, find_axis
from contreg.formula.design import Design
from contreg.formula.frame import ModelFrame, model_frame
from contreg.formula.model_terms import ModelTerm
from contreg.formula.rows import values_of
from contreg.formula.scope import Environment, capture
from contreg.formula.storage import dump_design, load_design

__all__ = [
    "Axis",
    "Design",
    "Environment",
    "ModelFrame",
    "ModelTerm",
    "capture",
    "dump_design",
    "find_axis",
    "load_design",
    "model_frame",
    "values_of",
]
