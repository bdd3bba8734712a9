from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from tipwatch import abm, visualization
from tipwatch.cli.options import Json, Workers, print_json
from tipwatch.cli.study_file import read_study
from tipwatch.core.errors import InputError

FINISHED_HELP = "If your own code has changed since the finished cells: ask, keep or recompute."


def sweep(
    study: Annotated[Path, typer.Argument(help="A TOML file of settings and a [grid] of lists.")],
    out: Annotated[Path, typer.Option(help="The study's folder. The same command goes on where it stopped.")],
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler to compute on.")] = None,
    finished_cells: Annotated[str, typer.Option(help=FINISHED_HELP)] = "ask",
    workers: Workers = None,
    json: Json = False,
) -> None:
    """Run a grid of ensembles, and write its table and plot. The exit status is 1 if a cell failed."""
    function, arguments = read_study(study)
    with _connection(scheduler) as client:
        arguments |= {"out": out, "finished_cells": finished_cells, "client": client, "workers": workers}
        table = abm.sweep(function, **arguments)
    estimate = visualization.sweeps.main_estimate(table)
    written = [out / "summary.csv"]
    if estimate:
        written.append(out / "summary.png")
        visualization.save_figure(visualization.sweeps.plot_sweep(table), written[-1], overwrite=True)
    if json:
        print_json({"seed": table.attrs["seed"], "files": written, "cells": table.to_dict("records")})
    else:
        lead = [estimate + end for end in ("", "_low", "_high")] if estimate else []
        shown = table[[*arguments["grid"], *lead, *table.columns.intersection(["error"])]]
        for name, usual in (("unfinished", 0), ("settled", True)):
            if name in table and (table[name].dropna() != usual).any():
                shown = shown.assign(**{name: table[name]})
        print(shown.to_string(index=False, max_rows=40, na_rep="", float_format="{:.4g}".format))
        print("Wrote", " and ".join(map(str, written)))
    if "error" in table:
        raise typer.Exit(1)


@contextmanager
def _connection(address: str | None) -> Iterator[Any]:
    if address is None:
        yield None
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask; install tipwatch with its cluster extra.") from None
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}; start one with `dask scheduler`.") from error
    with client:
        yield client
