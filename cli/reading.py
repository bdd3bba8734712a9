"""The readers' options as flags, which a decorator adds to a command."""

import functools
import inspect
import shlex
from collections.abc import Callable, Mapping
from typing import Annotated, Any

import typer

from tipwatch.core.errors import InputError
from tipwatch.files.controls import NETWORK_OPTIONS, SERIES_OPTIONS, TABLE_OPTIONS, Option
from tipwatch.files.refusals import ReadingError

type Command = Callable[..., Any]

TYPES = {"text": str, "whole": int, "number": float, "switch": bool, "yes_no": bool}
PAIRS = {"dayfirst": ("--day-first", "--month-first"), "serial_dates": ("--serial-dates", "--no-serial-dates")}


def with_options(options: Mapping[str, Option]) -> Callable[[Command], Command]:
    """Add these flags to a command, but for those that it has. Its argument `how` gets the ones given, by keyword."""

    def decorate(command: Command) -> Command:
        own = {name: given for name, given in inspect.signature(command).parameters.items() if name != "how"}
        added = [_parameter(name, option) for name, option in options.items() if name not in own]

        @functools.wraps(command)
        def reading(**arguments: Any) -> Any:
            how = {flag.name: value for flag in added if (value := arguments.pop(flag.name, None)) is not None}
            if "where" in how:
                how["where"] = conditions(how["where"])
            try:
                return command(**arguments, how=how)
            except ReadingError as error:
                raise InputError(error.worded(as_flag)) from error

        parameters = [*own.values(), *added]
        reading.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        reading.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return reading

    return decorate


table_options = with_options(TABLE_OPTIONS)
# Commands differ in whether they take one column or several, and groups, so they declare those themselves.
series_options = with_options({name: flag for name, flag in SERIES_OPTIONS.items() if name not in ("column", "group")})
network_options = with_options(NETWORK_OPTIONS)


def as_flag(option: str, value: Any) -> str:
    """What to type for a reader's keyword."""
    flag = f"--{option.replace('_', '-')}"
    if option in PAIRS:
        return PAIRS[option][not value]
    if value is True:
        return flag
    if isinstance(value, Mapping):
        value = [f"{name}={wanted}" for name, wanted in value.items()]
    elif option in ("names", "ends", "skip_lines") and not any("," in str(item) for item in value):
        value = ",".join(map(str, value))
    items = value if isinstance(value, list) else [0 if value is False else value]
    return " ".join(f"{flag} {shlex.quote(str(item))}" for item in items)


def conditions(where: list[str]) -> dict[str, str]:
    """What the --where options ask of each column."""
    wanted: dict[str, str] = {}
    for text in where:
        name, equals, value = map(str.strip, text.partition("="))
        if not equals:
            raise InputError(f"--where {text} has no '='; write it as COLUMN=VALUE.")
        if name in wanted:
            raise InputError(f"--where names {name} twice; give one value for it.")
        wanted[name] = value
    return wanted


def _parameter(name: str, option: Option) -> inspect.Parameter:
    flag = "/".join(PAIRS.get(name, [f"--{name.replace('_', '-')}"]))
    choices = f" One of: {' '.join(option.choices)}" if option.choices else ""
    repeat = "" if option.kind in TYPES else " May be repeated."
    metavar = "COLUMN=VALUE" if option.kind == "conditions" else None
    control = typer.Option(flag, help=option.help + choices + repeat, metavar=metavar, show_default=False)
    annotation = Annotated[TYPES.get(option.kind, list[str]) | None, control]  # type: ignore[valid-type]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
