"""The two kinds of route to a training set's fits. Either may pass over any set it is unsure of."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from contreg.core.method import Method
from contreg.core.refit.job import Block, Job, Reduced


@dataclass(frozen=True, eq=False)
class Shortcut(ABC):
    """Fits one method without any decomposition of the training sets."""

    job: Job
    method: Method
    ncomp: int

    name: ClassVar[str]

    @abstractmethod
    def suits(self) -> bool:
        """Whether it is meant for this job and method."""

    @abstractmethod
    def run(self, folds: np.ndarray) -> Iterator[Block]:
        """Fit those of the training sets that it can do accurately."""


@dataclass(frozen=True, eq=False)
class Reduction(ABC):
    """Finds the principal axes of training sets, for any method."""

    job: Job

    name: ClassVar[str]

    @abstractmethod
    def suits(self) -> bool:
        """Whether it is meant for this job."""

    @abstractmethod
    def reduce(self, fold: int) -> Reduced | None:
        """The training set on its axes, or None where too many digits would be lost."""
