"""What `train` and `predict` share."""

from pathlib import Path
from typing import Any

import typer

from tipwatch import files, ml

RUNS_HELP = (
    "Runs saved by `tipwatch simulate` (.nc), or a table with a row for each step and a column for each reporter or "
    "for the counts C, D, CC, CD and DD. It may also have the columns run, step and collapsed."
)


def read_runs(path: Path, how: dict[str, Any]) -> Any:
    from tipwatch.ml.classify import tables

    if path.suffix.lower() == ".nc":
        return files.load(path)
    table = files.read_table(path, **how)
    # The reader leaves 1,234 and 1.234 as text where it cannot tell the decimal mark, but these counts are whole.
    if tables.holds_invasions(table):
        for name, column in table.items():
            if column.dtype.kind == "O" and column.astype(str).str.fullmatch(r"\d{1,3}(?:[.,]\d{3})*").all():
                table[name] = column.str.replace("[.,]", "", regex=True)
    return table


def evaluate(classifier: Any, windows: Any, *, seed: int, workers: int | None) -> Any:
    """The scores. Saved runs hold no code, so those of a user's model cannot be played on for a ceiling."""
    from tipwatch.abm.mesa_models.replay import can_continue

    no_code = windows.model == "mesa" and not can_continue(windows.runs)
    if no_code:
        typer.echo(
            "Saved runs hold no code, so there is no ceiling; `tipwatch train file.py:Model` gives one.", err=True
        )
    return ml.evaluate(classifier, windows, continuations=0 if no_code else None, rng=seed, workers=workers)
