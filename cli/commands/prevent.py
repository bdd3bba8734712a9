from pathlib import Path
from typing import Annotated, Any

import typer

from tipwatch import abm, files, visualization
from tipwatch.cli import dynamics, networks, reading
from tipwatch.cli.options import Json, Overwrite, Workers, print_json
from tipwatch.core.errors import InputError

GAME_HELP = "R,S,T,P; or b=3,c=1; or file.py:name. [default: 1,-0.6,1.6,0]"
RULE_HELP = "death-birth (default), birth-death, imitation, fermi, best, replicator or file.py:name."


def _option(text: str, metavar: str | None = None) -> Any:
    return typer.Option(help=text, metavar=metavar, show_default=False)


@reading.network_options
def prevent(
    file: Annotated[Path, typer.Argument(help="A network file.")],
    action: Annotated[str, typer.Option(help="cut-links, add-links, commit or convert.")] = "cut-links",
    budget: Annotated[int, typer.Option(help="The most links or nodes to change.")] = 5,
    fixed: Annotated[list[str] | None, _option("A node, or a link as A,B, to leave alone; may be repeated.")] = None,
    game: Annotated[str | None, _option(GAME_HELP)] = None,
    selection: Annotated[float, typer.Option(help="Strength of selection.")] = 0.1,
    defector_fraction: Annotated[float | None, _option("Share defecting at first. [default: 0.1]")] = None,
    defector: Annotated[list[str] | None, _option("A node defecting at first; may be repeated.")] = None,
    rule: Annotated[str, _option(RULE_HELP)] = "death-birth",
    payoff: Annotated[str, typer.Option(help="accumulated or averaged.")] = "accumulated",
    fitness: Annotated[str, typer.Option(help="linear or exponential.")] = "linear",
    max_steps: Annotated[int | None, _option("Updates after which lasting defection counts as a collapse.")] = None,
    effort: Annotated[float, typer.Option(help="A factor on the number of runs.")] = 1.0,
    largest_component: networks.LargestComponent = False,
    seed: Annotated[int | None, _option("The same seed gives the same plan. [default: a fresh one]")] = None,
    workers: Workers = None,
    plot: Annotated[Path | None, _option("A .png, .pdf or .svg file for the plan's figure.")] = None,
    overwrite: Overwrite = False,
    json: Json = False,
    *,
    how: dict[str, Any],
) -> None:
    """Find the links or nodes to change that most lower the risk of collapse."""
    if plot:
        files.check_writable(visualization.figure_path(plot), overwrite=overwrite)
    action = networks.normal_name(action)
    if action == "convert" and not defector:
        raise InputError("--action convert needs today's defectors; name each with --defector.")
    graph = networks.open_given(file, largest_component=largest_component, json=json, **how)
    plan = abm.prevent(
        graph,
        action=action,
        budget=budget,
        fixed=[_node_or_link(graph, text) for text in fixed or ()],
        game=dynamics.parse_game(game, None) if game else abm.Game(),
        selection=selection,
        defector_fraction=defector_fraction,
        defectors=defector and networks.find_nodes(graph, defector),
        rule=dynamics.make_rule(rule, {}),
        payoff=networks.normal_name(payoff),
        fitness=networks.normal_name(fitness),
        max_steps=max_steps,
        effort=effort,
        rng=seed,
        workers=workers,
    )
    if json:
        risks = {"before": plan.before, "after": plan.after, **plan.baselines}
        shown = {
            name: risk.columns("risk") | {"method": risk.method, "unfinished": risk.unfinished}
            for name, risk in risks.items()
        }
        results = {"action": action, "helps": plan.helps, "verdict": plan.verdict, "seed": plan.seed}
        print_json(results | {"steps": plan.steps.to_dict("records"), **shown})
    else:
        print(plan, f"Seed {plan.seed}", sep="\n")
    if plot:
        visualization.save_figure(visualization.prevention.plot_plan(plan), plot, overwrite=overwrite)
        typer.echo(f"Saved the figure to {plot}", err=json)


def _node_or_link(graph: Any, text: str) -> Any:
    """A name may itself hold commas, so each is tried as the one between two names."""
    by_text = {str(node): node for node in graph}
    if text not in by_text:
        for comma in (index for index, sign in enumerate(text) if sign == ","):
            if (ends := (text[:comma].strip(), text[comma + 1 :].strip()))[0] in by_text and ends[1] in by_text:
                return by_text[ends[0]], by_text[ends[1]]
    return networks.find_nodes(graph, [text])[0]
