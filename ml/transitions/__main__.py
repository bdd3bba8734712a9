"""`python -m tipwatch.ml.transitions` rebuilds the shipped detector."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from tipwatch.core.errors import InputError
from tipwatch.ml.transitions.rebuild import SEED, SERIES, rebuild


def main(
    out: Annotated[Path, typer.Option(help="The model file to write.")] = Path("detector.keras"),
    seed: Annotated[int, typer.Option(help="Fixes the series and the training.")] = SEED,
    series: Annotated[int, typer.Option(help="How many series to generate.")] = SERIES,
    workers: Annotated[int | None, typer.Option(help="Cores for generating; all by default.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace an existing file.")] = False,
) -> None:
    """Generate series and train the transition detector on them. The defaults give the shipped weights."""
    # On one thread, sums are rounded alike however many cores there are.
    os.environ.update(TF_NUM_INTRAOP_THREADS="1", TF_NUM_INTEROP_THREADS="1")
    try:
        loss = rebuild(out, series=series, rng=seed, workers=workers, overwrite=overwrite)
    except InputError as error:
        print(error, file=sys.stderr)
        raise typer.Exit(2) from None
    print(f"Wrote {out}. The loss on held-out series is {loss:.4f}.")


if __name__ == "__main__":
    typer.run(main)
