"""From a formula and a frame to labelled matrices, and the same again on new data.

`syntax` expands a formula into terms, `names` resolves the expressions in them, `expression`
learns and replays those, and `coding` lays out the columns. `frame` runs these steps, and
the `Design` that it leaves behind is plain data.
"""

from contreg.formula.design import Design
from contreg.formula.frame import ModelFrame, model_frame
from contreg.formula.scope import Environment, capture

__all__ = ["Design", "Environment", "ModelFrame", "capture", "model_frame"]
