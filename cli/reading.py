"""The options that say how to read a table of series."""

from typing import Annotated

import typer

from tipwatch.core.errors import InputError

Time = Annotated[str | None, typer.Option(help="The column of times, or 'none' to count rows. [default: found]")]
Where = Annotated[list[str] | None, typer.Option(help="Keep the rows with COLUMN=VALUE; may be repeated.")]
Direction = Annotated[str | None, typer.Option(help="'backward' if larger times are earlier, or 'forward'.")]
DayFirst = Annotated[bool | None, typer.Option("--day-first/--month-first", help="How to read 01/02/2024.")]
Decimal = Annotated[str | None, typer.Option(help="The decimal mark, '.' or ','. [default: found]")]
Sheet = Annotated[str | None, typer.Option(help="The workbook's sheet.")]
Encoding = Annotated[str | None, typer.Option(help="The text's encoding, such as cp1252. [default: UTF-8]")]


def conditions(where: list[str] | None) -> dict[str, str]:
    """What the --where options ask of each column."""
    wanted: dict[str, str] = {}
    for text in where or ():
        name, equals, value = map(str.strip, text.partition("="))
        if not equals:
            raise InputError(f"--where {text} has no '='; write it as COLUMN=VALUE.")
        if name in wanted:
            raise InputError(f"--where names {name} twice; give one value for it.")
        wanted[name] = value
    return wanted
