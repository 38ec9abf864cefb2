"""Checks of what a caller gave. Each raises InputError with what was given and what is allowed."""

import functools
import importlib
import inspect
import math
from collections.abc import Callable, Sequence
from typing import Any, ParamSpec, TypeVar, get_args

from c4oracle.solver.common.errors import InputError
from c4oracle.solver.common.text import quoted

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class UnknownKeywordError(InputError, TypeError):
    """A function was given a keyword that it does not take."""


def number(what: str, given: Any, least: float, most: float) -> float:
    """`given`, or the number that it spells, if that is in the range. `what` names it in the error."""
    value = _as_float(given)
    if not least <= value <= most:
        raise _out_of_range(what, "a number", given, least, most)
    return value


def whole_number(what: str, given: Any, least: float, most: float) -> int:
    """As `number`, for a number with no fraction."""
    value = _as_float(given)
    if not (least <= value <= most and value.is_integer()):
        raise _out_of_range(what, "a whole number", given, least, most)
    return int(value)


def _as_float(given: Any) -> float:
    try:
        return float(given)
    except (TypeError, ValueError):
        return math.nan


def _out_of_range(what: str, kind: str, given: Any, least: float, most: float) -> InputError:
    return InputError(f"the {what} must be {kind} from {least:,.10g} to {most:,.10g}, not {quoted(given)}")


def one_of(what: str, given: Any, choices: Sequence[str]) -> str:
    """`given` in lower case, if it is one of the choices."""
    choice = str(given).strip().lower()
    if choice not in choices:
        raise InputError(f"no {what} {quoted(given)}: choose {', '.join(choices)}")
    return choice


def require_extra(module: str, extra: str, purpose: str) -> Any:
    """Import a module that an extra installs, or say how to get it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        missing_package = (error.name or "").split(".")[0]
        if missing_package != module.split(".")[0]:
            raise
        raise InputError(f"{purpose} needs the '{extra}' extra: pip install 'c4oracle[{extra}]'") from None


def require_version(module: Any, least: str, purpose: str) -> None:
    """Refuse an imported library that is older than `least`."""
    from packaging.version import Version

    if Version(str(module.__version__)) < Version(least):
        name = module.__name__
        raise InputError(f"{purpose} needs {name} {least} or later, not {module.__version__}: pip install -U {name}")


def named_keywords(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Hold a function that ends in `**options: Unpack[Options]` to the keys of that TypedDict.

    Several functions share one list of options this way. Each option shows in the function's
    signature, with None standing for its default, and any other keyword is refused.
    """
    signature = inspect.signature(function)
    *parameters, bag = signature.parameters.values()
    (options,) = get_args(bag.annotation)
    for name, annotation in options.__annotations__.items():
        parameters.append(inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation))
    names = [parameter.name for parameter in parameters if parameter.name != "self"]
    caller = function.__qualname__.removesuffix(".__init__")

    @functools.wraps(function)
    def checked(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        for keyword in keywords:
            if keyword not in names:
                raise UnknownKeywordError(f"{caller} takes no {quoted(keyword)}: choose {', '.join(names)}")
        return function(*arguments, **keywords)

    checked.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    return checked
