"""`tipwatch inspect`: how a file would be read."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from tipwatch import files
from tipwatch.cli import options, reading
from tipwatch.files.controls import NETWORK_LAYOUTS, NETWORK_OPTIONS, SERIES_OPTIONS, TABLE_LAYOUTS

LAYOUT = SERIES_OPTIONS["layout"]._replace(choices=TABLE_LAYOUTS + NETWORK_LAYOUTS)


@reading.with_options(SERIES_OPTIONS | NETWORK_OPTIONS | {"layout": LAYOUT})
def inspect(
    file: Annotated[Path, typer.Argument(help="A table or a network.")],
    network: Annotated[
        bool | None,
        typer.Option("--network/--series", help="What the file holds. [default: found]", show_default=False),
    ] = None,
    json: options.Json = False,
    *,
    how: dict[str, Any],
) -> None:
    """Say how a file is read, and show its first rows."""
    seen = files.inspect(file, network=network, **how)
    if getattr(seen.refusal, "option", None) == "column" and "column" not in how:
        seen = files.inspect(file, network=False, several=True, **how)  # a table of several series is no fault
    if json:
        refusal = seen.refusal.worded(reading.as_flag) if isinstance(seen.refusal, files.ReadingError) else seen.refusal
        rows = seen.rows.reset_index().to_dict("records")
        facts = {"kind": seen.kind, "summary": seen.summary, "notes": seen.notes, "choices": seen.choices}
        options.print_json(facts | {"rows": rows, "refusal": refusal})
    elif seen.lines or len(seen.rows):
        typer.echo(replace(seen, refusal=None))
    if seen.refusal:
        raise seen.refusal
