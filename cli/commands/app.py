"""`tipwatch app`: the browser app."""

from pathlib import Path
from typing import Annotated, Any

import typer

from tipwatch.cli import assets, reading, serving
from tipwatch.cli.networks import LargestComponent, open_given


@reading.network_options
def app(
    *,
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port on 127.0.0.1; 0 takes any free one.")] = 8765,
    no_open: Annotated[bool, typer.Option("--no-open", help="Do not open a browser.")] = False,
    network: Annotated[Path | None, typer.Option(help="A network file for the agents to play on.")] = None,
    model: Annotated[
        list[Path] | None, typer.Option(help="A saved classifier or tipping detector; repeat it to give both.")
    ] = None,
    largest_component: LargestComponent = False,
    fetch_assets: Annotated[
        bool, typer.Option("--fetch-assets", help="Fetch with npm all that the app needs to work offline, and stop.")
    ] = False,
    how: dict[str, Any],
) -> None:
    """Watch cooperation collapse, and the warning come, in the browser."""
    if fetch_assets:
        assets.fetch(folder := assets.solaras_folder())
        print(f"The app now works offline. Its JavaScript is in {folder}.")
        return
    with serving.reserve(port) as listener:
        given = {}
        if (graph := open_given(network, largest_component=largest_component, json=False, **how)) is not None:
            given["network"] = serving.offered_network(graph, network, largest_component=largest_component, **how)
        serving.serve(listener, given | serving.open_models(model or []), open_browser=not no_open)
