"""The call that made a fit, as far as `update` needs it to make another."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from typing import Any

from contreg.formula.scope import CallerScope, Environment
from contreg.options import Options
from contreg.validation.request import Request


@dataclass(frozen=True, eq=False)
class Origin:
    """The caller's own data and options. They are referred to, as in R, and not copied."""

    data: Any  # None once the fit has been pickled
    options: Options
    request: Request  # as it was made, even if the data left it nothing to shrink
    scaled_as: Request  # the request by which `scale="auto"` was settled

    @classmethod
    def of(
        cls, formula: str, data: Any, options: Options, request: Request, scaled_as: Request
    ) -> Origin:
        """Keep only those of the caller's variables that are named, so the rest can be freed."""
        env = options.env
        if isinstance(env, CallerScope):
            texts = [
                text for text in (formula, options.weights, options.subset) if isinstance(text, str)
            ]
            names = set(re.findall(r"\w+", " ".join(texts)))
            env = CallerScope({name: env[name] for name in names if name in env})
        return cls(data, replace(options, env=env), request, scaled_as)

    def names_beside(self, scope: Environment) -> Environment:
        """The names that the fit's formula saw, and behind them those of a later caller."""
        env = self.options.env
        return CallerScope({**scope, **env}) if isinstance(env, CallerScope) else env

    def __reduce__(self) -> tuple[Any, ...]:
        # The data may have columns that the model never read and that were not meant to travel,
        # and the scope may hold modules, which do not pickle.
        options = replace(self.options, env=CallerScope())
        return Origin, (None, options, self.request, self.scaled_as)

    def __deepcopy__(self, memo: dict[int, Any]) -> Origin:
        return self
