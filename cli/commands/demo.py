import itertools
import textwrap
from pathlib import Path
from typing import Annotated, Any

import typer

from tipwatch import files, studies
from tipwatch.cli import networks, options, reading

FOLDER = "tipwatch-demo"


@reading.network_options
def demo(
    out: Annotated[
        Path | None, typer.Option(help=f"The report's folder. [default: {FOLDER}, numbered if that is taken]")
    ] = None,
    network: Annotated[Path | None, typer.Option(help="A file with your own network.")] = None,
    largest_component: networks.LargestComponent = False,
    seed: options.Seed = 1,
    workers: options.Workers = None,
    json: options.Json = False,
    overwrite: options.Overwrite = False,
    *,
    how: dict[str, Any],
) -> None:
    """Simulate invasions, learn to warn of collapse, score the warnings on fresh runs, and write a report."""
    if out is None:
        names = itertools.chain([FOLDER], (f"{FOLDER}-{number}" for number in itertools.count(2)))
        out = next(Path(name) for name in names if overwrite or not Path(name).exists())
    files.output_folder(out, overwrite=overwrite)
    graph = networks.open_given(network, largest_component=largest_component, json=json, **how)
    found = studies.demo.run(out, network=graph, rng=seed, workers=workers, overwrite=overwrite)
    if json:
        options.print_json(vars(found) | {"evaluation": found.evaluation and found.evaluation.to_dict()})
    else:
        typer.echo(
            "\n\n".join([*(textwrap.fill(text, 100) for text in found.summary), f"The report is {found.report}"])
        )
