import inspect
from pathlib import Path
from typing import Annotated, Any

import typer

from tipwatch import abm, files
from tipwatch.cli import ensembles, networks
from tipwatch.cli.options import Json, Overwrite, Workers, print_json
from tipwatch.core.errors import InputError

RECIPE_HELP = "A network file, or small-world (an invasion's default), random, barabasi-albert, goh or lattice."
CONNECTED_HELP = "Public goods: join the pieces of a random or Goh network (default), or keep them."
REVIVAL_HELP = "Public goods: whether lost cooperation revives (default)."
ISOLATED_HELP = "Public goods: whether nodes without links count in the halves (default)."


def simulate(
    model: Annotated[str, typer.Argument(help="invasion or public-goods.")] = "invasion",
    network: Annotated[str | None, typer.Option(help=RECIPE_HELP)] = None,
    n: Annotated[int | None, typer.Option(help="Agents. [default: 100 on a network, else 300]")] = None,
    mean_degree: Annotated[float | None, typer.Option(help="A recipe's mean degree. [default: 4]")] = None,
    rewiring: Annotated[float | None, typer.Option(help="A small world's rewiring. [default: 0.2]")] = None,
    gamma: Annotated[float | None, typer.Option(help="A Goh network's weight exponent. [default: 1]")] = None,
    connected: Annotated[bool | None, typer.Option(help=CONNECTED_HELP, show_default=False)] = None,
    largest_component: networks.LargestComponent = False,
    undirected: networks.Undirected = False,
    game: Annotated[str | None, typer.Option(metavar="R,S,T,P", help="Payoffs. [default: 1,-0.6,1.6,0]")] = None,
    selection: Annotated[float | None, typer.Option(help="Strength of selection. [default: 0.1]")] = None,
    defector_fraction: Annotated[float | None, typer.Option(help="Share defecting at first. [default: 0.1]")] = None,
    defector: Annotated[list[str] | None, typer.Option(help="A node defecting at first; may be repeated.")] = None,
    rule: Annotated[str | None, typer.Option(help="death-birth (default), birth-death, imitation or fermi.")] = None,
    payoff: Annotated[str | None, typer.Option(help="accumulated (default) or averaged.")] = None,
    fitness: Annotated[str | None, typer.Option(help="linear (default) or exponential.")] = None,
    mutation: Annotated[float | None, typer.Option(help="Chance of a mutation in a step. [default: 0]")] = None,
    window: Annotated[int | None, typer.Option(help="Rows of counts kept a run. [default: 100]")] = None,
    record_every: Annotated[int | None, typer.Option(help="Steps between those rows. [default: 1]")] = None,
    max_steps: Annotated[int | None, typer.Option(help="Steps after which a run is left unfinished.")] = None,
    deviation: Annotated[float | None, typer.Option(help="Public goods: free riding at first. [default: 0.04]")] = None,
    learning_rate: Annotated[float | None, typer.Option(help="Public goods: how fast agents adapt.")] = None,
    enhancement: Annotated[float | None, typer.Option(help="Public goods: the pool's factor. [default: 1.6]")] = None,
    revival: Annotated[bool | None, typer.Option(help=REVIVAL_HELP, show_default=False)] = None,
    start: Annotated[str | None, typer.Option(help="Public goods: from cooperation (default) or defection.")] = None,
    centrality: Annotated[str | None, typer.Option(help="Public goods: closeness or eigenvector halves.")] = None,
    rank_isolated: Annotated[bool | None, typer.Option(help=ISOLATED_HELP, show_default=False)] = None,
    rounds: Annotated[int | None, typer.Option(help="Public goods: rounds a run. [default: 8000]")] = None,
    runs: Annotated[int | None, typer.Option(help="[default: 1000 invasions or 100 games]")] = None,
    seed: Annotated[int | None, typer.Option(help="The same seed gives the same runs. [default: a fresh one]")] = None,
    workers: Workers = None,
    out: Annotated[Path, typer.Option(help="A .nc file, or a folder to hold runs.nc.")] = Path("runs.nc"),
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Run an ensemble of invasions or public goods games, save it and summarise it."""
    function = ensembles.ensemble_function(model)
    if out.suffix.lower() != ".nc" and out.suffix and not out.is_dir():
        raise InputError(f"Runs are saved as NetCDF; end {out} in .nc, or give a folder.")
    path = files.check_writable(out if out.suffix.lower() == ".nc" else out / "runs.nc", overwrite=overwrite)

    names = _given(rule=rule, payoff=payoff, fitness=fitness, centrality=centrality, start=start)
    settings: dict[str, Any] = {option: networks.normal_name(name) for option, name in names.items()}
    settings |= _given(game=game and _game(game), selection=selection, mutation=mutation, max_steps=max_steps)
    settings |= _given(
        defector_fraction=defector_fraction, defectors=defector, window=window, record_every=record_every
    )
    settings |= _given(deviation=deviation, learning_rate=learning_rate, enhancement=enhancement)
    settings |= _given(revival=revival, rank_isolated=rank_isolated, rounds=rounds, runs=runs)
    for name in settings.keys() - inspect.signature(function).parameters.keys():
        raise InputError(f"The {model} model has no {name.replace('_', ' ')}; leave that option out.")

    fields = _given(n=n, mean_degree=mean_degree, rewiring=rewiring, gamma=gamma, connected=connected)
    is_file = network is not None and networks.names_file(network)
    if (largest_component or undirected) and not is_file:
        raise InputError("--largest-component and --undirected are for a network file; leave them out, or give one.")
    if network is None and function.__name__ == "simulate_public_goods" and fields.keys() <= {"n"}:
        settings |= fields
    elif network is not None and is_file:
        if fields:
            raise InputError(
                f"--{next(iter(fields)).replace('_', '-')} is for a recipe; leave it out with a network file."
            )
        graph = networks.open_network(Path(network), largest_component=largest_component, undirected=undirected)
        settings["network"] = abm.networks.as_source(graph, connected=False)
    else:
        settings["network"] = networks.make_recipe(network or "small_world", fields)
    if defector:
        settings["defectors"] = networks.find_nodes(settings["network"].labels, defector)

    ensemble = function(**settings, rng=seed, workers=workers)
    files.save(ensemble, path, overwrite=overwrite)
    summary, seed = abm.summarize(ensemble), ensemble.attrs["seed"]
    if json:
        print_json({**summary, "seed": seed, "file": path})
    else:
        place = f" on {settings['network']}" if "network" in settings else ""
        print(f"{summary['runs']:,} runs{place}, seed {seed}", *ensembles.summary_lines(summary), sep="\n")
        print(f"Saved to {path}")


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _game(text: str) -> Any:
    try:
        reward, sucker, temptation, punishment = map(float, text.split(","))
    except ValueError:
        raise InputError(f"--game is {text!r}; give four payoffs as R,S,T,P, such as 1,-0.6,1.6,0.") from None
    return abm.Game(R=reward, S=sucker, T=temptation, P=punishment)
