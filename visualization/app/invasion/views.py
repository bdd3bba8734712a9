"""Views of an InvasionModel, for our page, for Jupyter and for SolaraViz."""

import math
from collections.abc import Iterator
from typing import Any

import networkx as nx
import numpy as np
import solara
from matplotlib import colormaps

from tipwatch import abm
from tipwatch.abm.risk.collapse import has_compiled_dynamics
from tipwatch.visualization.app.background import use_background
from tipwatch.visualization.app.charts import Axis, Chart, Line, band, json_numbers, sampled, thinned
from tipwatch.visualization.app.frame import text, use_redraw, view
from tipwatch.visualization.app.invasion import risk
from tipwatch.visualization.app.invasion.classifier_view import Guess, use_guesses
from tipwatch.visualization.app.invasion.flips import flip
from tipwatch.visualization.app.invasion.vulnerability import Ranking, sharpening_vulnerability
from tipwatch.visualization.app.panels.parts import percent
from tipwatch.visualization.app.panels.risk import risk_panel
from tipwatch.visualization.app.picture import Agents, colour_scale, is_image, key
from tipwatch.visualization.app.recording import Recorded
from tipwatch.visualization.style import COOPERATOR, DEFECTOR, MUTED, PALETTE

EXPLOITED, CLASSIFIER, PLANNED = PALETTE[4], PALETTE[2], PALETTE[2]
GENERATIONS_AHEAD = 100
COUNTS = {"C": COOPERATOR, "D": DEFECTOR, "CC": PALETTE[5], "CD": EXPLOITED, "DD": PALETTE[3]}
LEGEND = "C: cooperators. D: defectors. CC, CD and DD: links between two cooperators, one of each, and two defectors."


@solara.component
def InvasionNetwork(
    model: abm.InvasionModel, *, vulnerability: bool = False, rows: int | None = None
) -> solara.Element:
    """The agents on their network, with exploited links marked. A click flips an agent.

    Args:
        model: An InvasionModel, or a subclass's.
        vulnerability: Colour each node by the chance that one defector there takes over; shapes still show strategies.
        rows: Draw a Lattice as a grid with this many rows.
    """
    recorded = solara.use_memo(lambda: Recorded(model, "model"), [model])
    return InvasionAgents(recorded, vulnerability=vulnerability, rows=rows)


@solara.component
def InvasionAgents(
    recorded: Recorded,
    *,
    vulnerability: bool,
    rows: int | None,
    marked: dict[str, list[int]] | None = None,
    laid_out_as: nx.Graph | None = None,
) -> solara.Element:
    """`InvasionNetwork`, for a model that comes with the code that built it. A plan's nodes or links are `marked`."""
    model = recorded.value
    redraw, snapshot = use_redraw(), model.snapshot()
    weak_spots = use_background(
        (lambda: sharpening_vulnerability(recorded, snapshot)) if vulnerability else None, [model, snapshot.dynamics]
    )

    def pick(position: int) -> None:
        flip(model, list(model.grid.G)[position])
        redraw()

    colours = [MUTED, MUTED] if vulnerability else [COOPERATOR, DEFECTOR]
    entries = [key("cooperator", colours[0], "circle"), key("defector", colours[1], "square")]
    state: dict[str, Any] = {
        "summary": f"Update {model.steps}: {model.C} cooperators and {model.D} defectors",
        "names": ["cooperator", "defector"],
        "colours": colours,
        "squares": True,
        "exploited": EXPLOITED,
        "key": [*entries, key("exploited link", EXPLOITED, "line")],
    }
    if is_image(len(snapshot.defects), rows):
        state["key"] = [entry | {"shape": "square"} for entry in entries if not vulnerability]
    if marked:
        state["marked"] = marked | {"colour": PLANNED}
        state["key"].append(key("the plan", PLANNED, "circle" if marked["nodes"] else "line"))
    if weak_spots.value:
        chances = weak_spots.value.chances
        high = max(0.01, math.ceil(100 * np.nan_to_num(chances).max()) / 100)
        state["values"] = json_numbers(chances.round(3))
        state["scale"] = colour_scale("chance that one defector there takes over", colormaps["viridis"], high=high)
    return view(
        Agents(model, state, kinds=snapshot.defects, rows=rows, laid_out_as=laid_out_as, on_pick=pick),
        text("problem", weak_spots.problem),
        Ranking(weak_spots.value, busy=weak_spots.busy),
    )


@solara.component
def InvasionCounts(model: abm.InvasionModel) -> solara.Element:
    """The DataCollector's five counts over time: cooperators, defectors and the three kinds of link."""
    use_redraw()
    collected = model.datacollector.model_vars
    length = min(len(collected[name]) for name in COUNTS)
    lines = []
    for name, colour in COUNTS.items():
        updates, counts = sampled(collected[name], length)
        # A flip shows at once, though the DataCollector sees it only with the next update.
        counts[-1] = getattr(model, name)
        lines.append(Line(updates, counts, colour, name, width=2.6 if len(name) == 1 else 1.3))
        lines.append(Line(updates[-1:], counts[-1:], colour, style="dots", width=7))
    chart = Chart("Agents and links, by strategy", lines, x=_updates(length - 1), y=Axis("count", 0, whole=True))
    return view(chart, text("note", LEGEND))


@solara.component
def CollapseRisk(model: abm.InvasionModel, *, classifier: Any = None, network: Any = None) -> solara.Element:
    """The chance that the present state ends in collapse, from playing copies of it to their ends, and its history.

    Args:
        model: An InvasionModel, or a subclass's, whose own `step` the copies then play too. With mutation a run has no
            end, so the risk is that of a collapse within 100 updates an agent.
        classifier: A fitted `ml.Classifier`, whose estimate from the latest counts is shown too. It waits for a whole
            window after a flip. It learned from the starts of runs, so judge later answers by the risk beside them.
        network: The model's recipe or graph, to be compared with the one that the classifier was trained on.
    """
    use_redraw()
    horizon = GENERATIONS_AHEAD * len(model.defects) if model.mutation else None
    of_copies = solara.use_memo(lambda: risk_panel(horizon=horizon, rng=model.entropy), [model, horizon])
    guesses, guess_in_words = use_guesses(classifier, model, model.snapshot(), network)
    if horizon or not has_compiled_dynamics(model):
        return view(of_copies(model), text("note", guess_in_words))
    return _CompiledRisk(model, guesses, guess_in_words)


@solara.component
def _CompiledRisk(model: abm.InvasionModel, guesses: list[Guess], guess_in_words: str) -> solara.Element:
    use_redraw()
    update, snapshot = model.steps, model.snapshot()
    # The background work is done one job at a time, and it alone touches this.
    known: list[risk.Risk] = solara.use_memo(list, [model])

    def follow() -> Iterator[list[risk.Risk]]:
        earlier = thinned(known)
        for found in risk.sharpening_risk(snapshot, update, model.entropy):
            known[:] = [*earlier, found]
            yield list(known)

    live = use_background(follow, [model], [update, snapshot.defects.tobytes(), snapshot.dynamics])

    history = live.value or []
    updates = [found.update for found in history]
    value, low, high = ([getattr(found.estimate, part) for found in history] for part in ("value", "low", "high"))
    lines = [
        band(updates, low, high, DEFECTOR),
        Line(updates, value, DEFECTOR, "continuations, with 95% interval", width=2),
        Line(updates[-1:], value[-1:], DEFECTOR, style="dots", width=8),
    ]
    if guesses:
        guessed = [guess.update for guess in guesses], [guess.probability for guess in guesses]
        lines.append(Line(*guessed, CLASSIFIER, "classifier", "dots", 5))
    figure, basis = risk_in_words(history[-1]) if history else ("Collapse risk: …", "Playing this state on…")
    return view(
        text("figure", figure),
        text("problem" if live.problem else "note" + " working" * live.busy, live.problem or basis),
        text("note", guess_in_words),
        Chart("Risk over time", lines, x=_updates(update), y=Axis("probability", 0, 1)),
    )


def _updates(last: int) -> Axis:
    return Axis("updates", 0, max(10, last), whole=True)


def risk_in_words(found: risk.Risk) -> tuple[str, str]:
    """The heading, which gives 0% or 100% only once the run has ended, and what it rests on."""
    estimate, when = found.estimate, f"At update {found.update:,}"
    if not found.continuations:
        return (
            f"Collapse risk: {estimate.value:.0%}",
            f"{when} all agents {'defect' if estimate.value else 'cooperate'}.",
        )
    basis = f"{when}, from {found.continuations:,} continuations"
    if 2 * found.undecided > found.continuations:
        return (
            "Collapse risk: undecided",
            f"{basis}; in {found.undecided:,} both strategies were still there at the end.",
        )
    basis += f", of which {found.undecided:,} did not finish" * bool(found.undecided)
    return f"Collapse risk: {percent(estimate)}", f"{basis}. The range is a 95% interval."
