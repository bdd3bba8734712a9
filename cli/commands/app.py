"""`tipwatch app`: the browser app."""

from pathlib import Path
from typing import Annotated, Any

import typer

from tipwatch.cli import assets, dynamics, reading, serving
from tipwatch.cli.networks import LargestComponent, open_given
from tipwatch.core import checks
from tipwatch.core.errors import InputError


def _own(help: str, metavar: str) -> Any:
    return typer.Option(help=f"Your model: {help}", metavar=metavar, show_default=False)


@reading.network_options
def app(
    own: Annotated[
        str | None,
        typer.Argument(metavar="[FILE.py:MODEL]", help="A Mesa model of your own to show.", show_default=False),
    ] = None,
    *,
    collapsed: Annotated[str | None, _own("the function or attribute that says that it has collapsed.", "NAME")] = None,
    recovered: Annotated[str | None, _own("likewise, that the danger has passed.", "NAME")] = None,
    horizon: Annotated[int | None, _own("the steps that the risk looks ahead. [default: 100]", "STEPS")] = None,
    parameter: Annotated[list[str] | None, _own("one of its parameters; may be repeated.", "NAME=VALUE")] = None,
    rule: Annotated[
        list[str] | None, typer.Option(metavar="FILE.py:NAME", help="An update rule of your own; may be repeated.")
    ] = None,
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
    if own is None and (collapsed or recovered or parameter or horizon is not None):
        raise InputError("--collapsed, --recovered, --horizon and --parameter need a model; name it as file.py:Model.")
    with serving.reserve(port) as listener:
        given = {"rules": serving.open_rules(rule or [])} | serving.open_models(model or [])
        if (graph := open_given(network, largest_component=largest_component, json=False, **how)) is not None:
            given["network"] = serving.offered_network(graph, network, largest_component=largest_component, **how)
        if own is not None:
            steps = checks.whole("--horizon", 100 if horizon is None else horizon, high=10**6)
            parameters = dynamics.assignments("--parameter", parameter or [])
            given["model"] = serving.open_own_model(
                own, parameters, horizon=steps, collapsed=collapsed, recovered=recovered
            )
            given["model_classifier"] = given.pop("classifier", None)
        serving.serve(listener, given, open_browser=not no_open)
