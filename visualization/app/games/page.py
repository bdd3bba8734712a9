"""The page for any game and rule."""

from collections.abc import Sequence
from typing import Any

import networkx as nx
import solara

from tipwatch import abm
from tipwatch.visualization.app.charts import Axis, Chart, Line, sampled
from tipwatch.visualization.app.controls import use_settings
from tipwatch.visualization.app.frame import columns, text, use_redraw
from tipwatch.visualization.app.games.presets import OPENING, PRESETS, USUAL
from tipwatch.visualization.app.games.run import GameRun, changed, games_form, start_game
from tipwatch.visualization.app.networks import OwnNetwork, own_network
from tipwatch.visualization.app.picture import Agents, key
from tipwatch.visualization.app.rules import given_entries
from tipwatch.visualization.app.run_page import RunPage
from tipwatch.visualization.style import PALETTE, strategy_colours

ABOUT = (
    "Any game, under any rule for copying. In one generation each agent has, on average, one turn to change its "
    "strategy. Choose a classic result or set your own, and press Play."
)


@solara.component
def GamesPage(*, network: nx.Graph | OwnNetwork | None = None, rules: Sequence[abm.Rule] = ()) -> solara.Element:
    """The whole page for an `abm.EvolutionModel`: presets, settings, the agents and each strategy's share.

    Args:
        network: A graph, offered first in the menu of networks.
        rules: Rules made by `abm.update_rule`, offered first in the menu of rules.
    """
    own = own_network(network)
    given = given_entries(own, rules)
    settings = use_settings(USUAL | given if given else OPENING)
    form = games_form(settings.value, own, rules)
    note = PRESETS[form["preset"]].note if form["preset"] else ""
    return RunPage(
        ABOUT,
        settings,
        form,
        build=lambda form: start_game(form, own, rules),
        views=lambda run: _Views(run, note),
        filename="game.csv",
        given=[network, *rules],
        on_change=lambda name, text: settings.set(changed(settings.peek(), name, text)),
    )


@solara.component
def _Views(run: GameRun, note: str) -> solara.Element:
    use_redraw()
    model, names = run.model, list(run.model.shares)
    colours = {str(name): colour for name, colour in strategy_colours(names).items()}
    state: dict[str, Any] = {"summary": run.status(), "names": names, "colours": list(colours.values())}
    state["key"] = [key(name, colour, "square") for name, colour in colours.items()]
    links = model.snapshot().network.edges(0, 0)[0] if run.changing else None

    collected, x = model.datacollector.model_vars, Axis("generation", 0, max(10, model.steps), whole=True)

    def line(name: str, colour: str, label: str) -> Line:
        return Line(*sampled(collected[name], len(collected[name])), colour, label, width=2)

    shares = [line(name, colour, name) for name, colour in colours.items()]
    shares += [Line([model.steps], [model.shares[name]], colours[name], style="dots", width=7) for name in names]
    charts = [Chart("Strategies", shares, x=x, y=Axis("share of the agents", 0, 1))]
    if run.changing:
        charts.append(Chart("Mean degree", [line("mean_degree", PALETTE[2], "")], x=x, y=Axis("links an agent", 0)))
    return columns(
        [Agents(model, state, kinds=model.strategies, rows=run.rows, links=links)], [text("verdict", note), *charts]
    )
