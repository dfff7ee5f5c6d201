"""The way back from the columns of a design matrix to the terms that made them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np


@dataclass(frozen=True, eq=False)
class Membership:
    """Each column's term, and the columns that are set aside from shrinking."""

    owners: np.ndarray  # (p,) Terms are numbered as R orders them: main effects first.
    unshrunk: tuple[int, ...] = ()
    offsets: tuple[int, ...] = ()


class Ingredient(NamedTuple):
    """A column or an expression, as one factor of a term."""

    label: str
    variables: tuple[str, ...]  # The data's columns that it reads.
    is_categorical: bool


@dataclass(frozen=True, eq=False)
class ModelTerm:
    """A term such as x, bs(x, df=4) or a:b, with the positions of its columns."""

    ingredients: tuple[Ingredient, ...]
    columns: np.ndarray
    is_unshrunk: bool
    is_offset: bool

    @property
    def label(self) -> str:
        return ":".join(ingredient.label for ingredient in self.ingredients)

    @property
    def variables(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for one in self.ingredients for name in one.variables))

    def contains(self, other: "ModelTerm") -> bool:
        """Whether this is the other term, or an interaction that has all of its factors."""
        return all(ingredient in self.ingredients for ingredient in other.ingredients)


def model_terms(
    membership: Membership,
    wanted: Sequence[int],
    ingredients_of: Callable[[int], tuple[Ingredient, ...]],
) -> list[ModelTerm]:
    """List the terms that own the wanted columns. `ingredients_of` takes a column's position."""
    order = np.sort(wanted)
    order = order[np.argsort(membership.owners[order], kind="stable")]
    unshrunk, offsets, terms = set(membership.unshrunk), set(membership.offsets), []
    for columns in np.split(order, np.flatnonzero(np.diff(membership.owners[order])) + 1):
        # a:b without a and b has columns that lack a factor, but its last one has them all.
        last = int(columns[-1])
        terms.append(ModelTerm(ingredients_of(last), columns, last in unshrunk, last in offsets))
    return terms
