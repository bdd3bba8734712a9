import itertools
import textwrap
from pathlib import Path
from typing import Annotated

import typer

from tipwatch import abm, files, studies
from tipwatch.cli import options

FOLDER = "tipwatch-demo"


def demo(
    out: Annotated[
        Path | None, typer.Option(help=f"The report's folder. [default: {FOLDER}, numbered if that is taken]")
    ] = None,
    network: Annotated[Path | None, typer.Option(help="A file with your own network.")] = None,
    largest_component: Annotated[
        bool, typer.Option("--largest-component", help="Use only the network's largest connected piece.")
    ] = False,
    undirected: Annotated[bool, typer.Option("--undirected", help="Take each arc of the network as a link.")] = False,
    seed: options.Seed = 1,
    workers: options.Workers = None,
    json: options.Json = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Simulate invasions, learn to warn of collapse, score the warnings on fresh runs, and write a report."""
    if out is None:
        names = itertools.chain([FOLDER], (f"{FOLDER}-{number}" for number in itertools.count(2)))
        out = next(Path(name) for name in names if overwrite or not Path(name).exists())
    files.output_folder(out, overwrite=overwrite)
    graph = None if network is None else files.read_network(network, undirected=undirected)
    if graph is not None and largest_component:
        graph = abm.largest_component(graph)
    found = studies.demo.run(out, network=graph, rng=seed, workers=workers, overwrite=overwrite)
    if json:
        options.print_json(vars(found) | {"evaluation": found.evaluation and found.evaluation.to_dict()})
    else:
        typer.echo(
            "\n\n".join([*(textwrap.fill(text, 100) for text in found.summary), f"The report is {found.report}"])
        )
