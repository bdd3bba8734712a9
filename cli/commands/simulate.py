import inspect
from pathlib import Path
from typing import Annotated, Any

import typer

from tipwatch import abm, files
from tipwatch.cli import dynamics, ensembles, networks, reading, user_code
from tipwatch.cli.options import Json, Overwrite, Workers, print_json
from tipwatch.core.errors import InputError

RECIPE_HELP = "A network file, or small-world (an invasion's default), random, barabasi-albert, goh or lattice."
GAME_HELP = (
    "R,S,T,P; or b=3,c=1. Evolution also takes r=4 (public goods), a matrix such as '0,-1;1,0', or file.py:name. "
    "[default: 1,-0.6,1.6,0]"
)
RULE_HELP = "death-birth (default), birth-death, imitation, fermi, best, replicator, newcomers or file.py:name."
CONNECTED_HELP = "Public goods: join the pieces of a random or Goh network (default), or keep them."
REVIVAL_HELP = "Public goods: whether lost cooperation revives (default)."
ISOLATED_HELP = "Public goods: whether nodes without links count in the halves (default)."
ENHANCEMENT_HELP = "Public goods: the pool's factor, which scales payoffs and cancels in the dynamics. [default: 1.6]"


def _option(text: str, metavar: str | None = None) -> Any:
    return typer.Option(help=text, metavar=metavar, show_default=False)


@reading.network_options
def simulate(
    model: Annotated[str, typer.Argument(help="invasion, evolution, public-goods, or file.py:Model.")] = "invasion",
    network: Annotated[str | None, _option(RECIPE_HELP)] = None,
    n: Annotated[int | None, _option("Agents. [default: 100 on a network, else 300]")] = None,
    mean_degree: Annotated[float | None, _option("A recipe's mean degree. [default: 4]")] = None,
    rewiring: Annotated[float | None, _option("A small world's rewiring. [default: 0.2]")] = None,
    gamma: Annotated[float | None, _option("A Goh network's weight exponent. [default: 1]")] = None,
    connected: Annotated[bool | None, _option(CONNECTED_HELP)] = None,
    largest_component: networks.LargestComponent = False,
    game: Annotated[str | None, _option(GAME_HELP)] = None,
    selection: Annotated[float | None, _option("Strength of selection. [default: 0.1]")] = None,
    defector_fraction: Annotated[float | None, _option("Share defecting at first. [default: 0.1]")] = None,
    defector: Annotated[list[str] | None, _option("A node defecting at first; may be repeated.")] = None,
    cooperator: Annotated[list[str] | None, _option("A node cooperating among defectors; may be repeated.")] = None,
    rule: Annotated[str | None, _option(RULE_HELP)] = None,
    payoff: Annotated[str | None, _option("accumulated (default) or averaged.")] = None,
    fitness: Annotated[str | None, _option("linear (default) or exponential.")] = None,
    mutation: Annotated[float | None, _option("Chance of a mutation in an update. [default: 0]")] = None,
    window: Annotated[int | None, _option("Rows of counts kept a run. [default: 100]")] = None,
    record_every: Annotated[int | None, _option("Steps or generations between rows. [default: 1]")] = None,
    max_steps: Annotated[int | None, _option("Steps after which an invasion is left unfinished.")] = None,
    generations: Annotated[int | None, _option("Evolution: generations a run. [default: 1000]")] = None,
    strategies: Annotated[str | None, _option("Evolution: the names of a matrix's rows.", "A,B,...")] = None,
    shares: Annotated[str | None, _option("Evolution: the shares at first.", "C=0.9,D=0.1")] = None,
    placed: Annotated[list[str] | None, _option("Evolution: a start; may be repeated.", "STRATEGY=NODE")] = None,
    committed: Annotated[list[str] | None, _option("Evolution: likewise, never to switch.", "STRATEGY=NODE")] = None,
    update: Annotated[str | None, _option("Evolution: asynchronous (default) or synchronous.")] = None,
    self_play: Annotated[bool | None, _option("Evolution: whether a node also plays itself.")] = None,
    interaction: Annotated[Path | None, _option("Evolution: a file with another network to play on.")] = None,
    p: Annotated[float | None, _option("Newcomers: the chance of a link to the role model. [default: 0.6]")] = None,
    q: Annotated[float | None, _option("Newcomers: that of one to each of its neighbours. [default: 0.85]")] = None,
    partner_switching: Annotated[float | None, _option("Evolution: the chance that an update moves a link.")] = None,
    deviation: Annotated[float | None, _option("Public goods: free riding at first. [default: 0.04]")] = None,
    learning_rate: Annotated[float | None, _option("Public goods: how fast agents adapt.")] = None,
    enhancement: Annotated[float | None, _option(ENHANCEMENT_HELP)] = None,
    revival: Annotated[bool | None, _option(REVIVAL_HELP)] = None,
    start: Annotated[str | None, _option("Public goods: from cooperation (default) or defection.")] = None,
    centrality: Annotated[str | None, _option("Public goods: closeness or eigenvector halves.")] = None,
    rank_isolated: Annotated[bool | None, _option(ISOLATED_HELP)] = None,
    rounds: Annotated[int | None, _option("Public goods: rounds a run. [default: 8000]")] = None,
    collapsed: Annotated[str | None, _option("Your model: the function or attribute that says so.", "NAME")] = None,
    recovered: Annotated[str | None, _option("Your model: likewise, that the danger has passed.", "NAME")] = None,
    steps: Annotated[int | None, _option("Your model: the horizon.")] = None,
    parameter: Annotated[
        list[str] | None, _option("Your model: one of its own; may be repeated.", "NAME=VALUE")
    ] = None,
    runs: Annotated[int | None, _option("The number of runs. [default: the model's]")] = None,
    seed: Annotated[int | None, _option("The same seed gives the same runs. [default: a fresh one]")] = None,
    workers: Workers = None,
    out: Annotated[Path, typer.Option(help="A .nc file, or a folder to hold runs.nc.")] = Path("runs.nc"),
    overwrite: Overwrite = False,
    json: Json = False,
    *,
    how: dict[str, Any],
) -> None:
    """Run an ensemble of one of our models or of your own Mesa model, save it and summarise it."""
    is_users = user_code.names_code(model)
    function = abm.simulate if is_users else ensembles.ensemble_function(model)
    if out.suffix.lower() != ".nc" and out.suffix and not out.is_dir():
        raise InputError(f"Runs are saved as NetCDF; end {out} in .nc, or give a folder.")
    path = files.check_writable(out if out.suffix.lower() == ".nc" else out / "runs.nc", overwrite=overwrite)

    names = _given(payoff=payoff, fitness=fitness, update=update, centrality=centrality, start=start)
    settings: dict[str, Any] = {option: networks.normal_name(name) for option, name in names.items()}
    settings |= _given(
        game=dynamics.parse_game(game or "", strategies) if game or strategies else None,
        rule=dynamics.make_rule(rule, _given(p=p, q=q)) if _given(rule=rule, p=p, q=q) else None,
        rewiring=None if partner_switching is None else abm.PartnerSwitching(rate=partner_switching),
        shares=shares and dynamics.assignments("--shares", shares.split(",")),
        parameters=parameter and dynamics.assignments("--parameter", parameter),
    )
    settings |= _given(selection=selection, mutation=mutation, self_play=self_play, interaction=interaction)
    settings |= _given(defector_fraction=defector_fraction, defectors=defector, cooperators=cooperator)
    settings |= _given(placed=placed, committed=committed, collapsed=collapsed, recovered=recovered, steps=steps)
    settings |= _given(window=window, record_every=record_every, max_steps=max_steps, generations=generations)
    settings |= _given(deviation=deviation, learning_rate=learning_rate, enhancement=enhancement)
    settings |= _given(revival=revival, rank_isolated=rank_isolated, rounds=rounds, runs=runs)
    fields = _given(n=n, mean_degree=mean_degree, rewiring=rewiring, gamma=gamma, connected=connected)
    asked = {*settings, *(_given(network=network, **fields) if is_users else ())}
    for name in asked - inspect.signature(function).parameters.keys():
        raise InputError(f"The {model} model has no {name.replace('_', ' ')}; leave that option out.")

    file = Path(network) if network is not None and networks.names_file(network) else None
    graph = networks.open_given(file, largest_component=largest_component, json=json, **how)
    if is_users:
        settings |= _own_model(model, settings)
    elif network is None and function.__name__ == "simulate_public_goods" and fields.keys() <= {"n"}:
        settings |= fields
    elif graph is not None:
        for name in fields:
            raise InputError(f"--{name.replace('_', '-')} is for a recipe; leave it out with a network file.")
        settings["network"] = abm.networks.as_source(graph, connected=False)
    else:
        settings["network"] = networks.make_recipe(network or "small_world", fields)
    settings |= _nodes(settings)
    if interaction:
        settings["interaction"] = networks.open_network(interaction, **how)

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


def _own_model(model: str, settings: dict[str, Any]) -> dict[str, Any]:
    loaded = {"model": user_code.load_model(model)}
    if not settings.keys() >= {"collapsed", "steps"}:
        raise InputError("Your model needs --collapsed, the name of a function that says so, and --steps, the horizon.")
    conditions = settings.keys() & {"collapsed", "recovered"}
    return loaded | {name: user_code.load_condition(settings[name], model=model) for name in conditions}


def _nodes(settings: dict[str, Any]) -> dict[str, Any]:
    """The settings that name nodes, with the network's own labels for what was typed."""
    found: dict[str, Any] = {}
    for name in settings.keys() & {"defectors", "cooperators"}:
        found[name] = networks.find_nodes(settings["network"].labels, settings[name])
    for name in settings.keys() & {"placed", "committed"}:
        strategies, typed = zip(*dynamics.pairs(f"--{name}", settings[name]), strict=True)
        for strategy, node in zip(strategies, networks.find_nodes(settings["network"].labels, typed), strict=True):
            found.setdefault(name, {}).setdefault(strategy, []).append(node)
    return found
