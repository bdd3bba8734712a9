"""What `train` and `predict` share."""

from pathlib import Path
from typing import Annotated, Any

import typer

from tipwatch import files

Runs = Annotated[
    Path,
    typer.Argument(
        help="Runs saved by `tipwatch simulate` (.nc), or a table with a row for each step and the columns "
        "C, D, CC, CD and DD. A table may also have the columns run, step and collapsed."
    ),
]


def read_runs(path: Path) -> Any:
    if path.suffix.lower() == ".nc":
        return files.load(path)
    table = files.read_table(path)
    # The reader leaves 1,234 and 1.234 as text where it cannot tell the decimal mark, but counts are whole.
    for name, column in table.items():
        if column.dtype.kind == "O" and column.astype(str).str.fullmatch(r"\d{1,3}(?:[.,]\d{3})*").all():
            table[name] = column.str.replace("[.,]", "", regex=True)
    return table
