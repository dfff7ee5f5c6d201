"""A fitted step in a saved model: what it learned is in the file, and its code is not.

The user hands in a step like the one that was fitted. A copy of it is given the attributes that
fitting set, which works if those are plain data, as they are for most imputers and selectors.
"""

from collections.abc import Mapping
from typing import Any

from contreg.formula.constants import NotData, NotHandedIn, dump_value, load_value, of_type
from contreg.formula.steps import Step, clone, is_step


def dump_step(step: Step) -> dict[str, Any]:
    kind = type(step.fitted).__name__
    slots = getattr(step.fitted, "__slots__", ())
    if slots or not hasattr(step.fitted, "__dict__"):
        raise _unsavable(step, f"{kind} does not show its attributes")
    settings, learned = _settings(step.template), {}
    for name, value in vars(step.fitted).items():
        if name in settings and value is vars(step.template)[name]:
            continue
        try:
            state = dump_value(value)
        except NotData:
            raise _unsavable(step, f"its attribute {name!r} is not plain data") from None
        if name not in settings or state != settings[name]:
            learned[name] = state
    return {
        "step": step.name,
        "class": kind,
        "takes_arrays": step.takes_arrays,
        "settings": {name: value for name, value in settings.items() if name not in learned},
        "learned": learned,
    }


def _unsavable(step: Step, reason: str) -> ValueError:
    return ValueError(
        f"The model cannot be saved, because of the learned step {step.name}: {reason}. Keep the "
        "fit with pickle instead: a saved model holds only numbers, text, and lists, dicts and "
        "arrays of them. The parts of a pipeline may be saved if nested, as in scale(impute(.))."
    )


def _as_setting(value: Any) -> Any:
    """A function, such as a selector's score, is compared by its name."""
    if callable(value) and hasattr(value, "__name__"):
        return {"name": value.__name__}
    return dump_value(value)


def _settings(estimator: Any) -> dict[str, Any]:
    settings = {}
    for name, value in getattr(estimator, "__dict__", {}).items():
        try:
            settings[name] = _as_setting(value)
        except NotData:
            continue
    return settings


def load_step(state: dict[str, Any], env: Mapping[str, Any]) -> Step:
    name, kind = of_type(state["step"], str), of_type(state["class"], str)
    given = env.get(name)
    if not is_step(given) or type(given).__name__ != kind:
        raise NotHandedIn(
            f"The formula calls the learned step {name}, and a saved model holds what it learned "
            f"but not its code. Hand in a step with the same settings, which need not be fitted: "
            f"env={{{name!r}: {kind}(...)}}."
        )
    template, fitted = clone(given), clone(given)
    settings = _settings(template)
    for setting, value in of_type(state["settings"], dict).items():
        if settings.get(setting, value) != value:
            raise NotHandedIn(
                f"The step {name} was fitted with {setting}={value!r:.60}, and the one in env has "
                f"{setting}={settings[setting]!r:.60}. Hand in one with the same settings."
            )
    learned = of_type(state["learned"], dict)
    vars(fitted).update({key: load_value(value, {}) for key, value in learned.items()})
    return Step(name, template, fitted, of_type(state["takes_arrays"], bool))
