"""A design with only some of its columns, which asks new data for no more than those need."""

from dataclasses import replace

import numpy as np

from contreg.formula.design import Design, Layout
from contreg.formula.model_terms import Membership
from contreg.formula.tree import Columns


def narrowed(design: Design, columns: np.ndarray) -> Design:
    """Keep these predictors, given by rising position. Those that are set aside must be there."""
    layout = design.right
    products = columns[:, None] if layout.products is None else layout.products[columns]
    sources, remaining, start = [], [], 0
    for source in layout.sources:
        own = np.arange(start, start + source.width)
        used, start = np.isin(own, products), start + source.width
        if not used.any():
            continue
        # An expression gives all its columns or none, but plain columns can be read one by one.
        if isinstance(source.node, Columns):
            names = tuple(source.node.names[j] for j in np.flatnonzero(used))
            source, own = replace(source, node=Columns(names), width=len(names)), own[used]
        sources.append(source)
        remaining.append(own)
    left = np.concatenate(remaining)
    products = np.where(products < 0, -1, np.searchsorted(left, products))
    is_plain = np.array_equal(products, np.arange(len(left))[:, None])
    membership = layout.membership and _narrowed_membership(layout.membership, columns)
    right = Layout(tuple(sources), None if is_plain else products, membership)
    return replace(design, predictors=design.predictors[columns], right=right)


def _narrowed_membership(membership: Membership, columns: np.ndarray) -> Membership:
    unshrunk = np.searchsorted(columns, membership.unshrunk).tolist()
    offsets = np.searchsorted(columns, membership.offsets).tolist()
    return Membership(membership.owners[columns], tuple(unshrunk), tuple(offsets))
