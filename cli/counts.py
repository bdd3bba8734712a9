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
    return files.load(path) if path.suffix.lower() == ".nc" else files.read_table(path)
