"""Options and output that commands share."""

import json
import math
from typing import Annotated, Any

import typer

Json = Annotated[bool, typer.Option("--json", help="Print the results as JSON.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace results that are already there.")]
Seed = Annotated[int, typer.Option(help="The same seed gives the same results.")]
Workers = Annotated[int | None, typer.Option(help="Cores to use. [default: all]")]


def print_json(results: Any) -> None:
    """Print strict JSON, in which an undefined number is null."""
    print(json.dumps(_plain(results), indent=2, default=str, allow_nan=False))


def _plain(value: Any) -> Any:
    if hasattr(value, "items"):
        return {str(key): _plain(item) for key, item in value.items()}
    if hasattr(value, "tolist"):
        return _plain(value.tolist())
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
