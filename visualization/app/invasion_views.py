"""Views of an InvasionModel, for our page, for Jupyter and for SolaraViz."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import solara
from matplotlib import colormaps

from tipwatch import abm
from tipwatch.visualization.app import risk
from tipwatch.visualization.app.background import use_background
from tipwatch.visualization.app.charts import Axis, Chart, Line, band, json_numbers, sampled, thinned
from tipwatch.visualization.app.flips import flip
from tipwatch.visualization.app.frame import text, use_redraw, view
from tipwatch.visualization.app.guesses import use_guesses
from tipwatch.visualization.app.networks import Agents, colour_scale, key
from tipwatch.visualization.style import COOPERATOR, DEFECTOR, MUTED, PALETTE

EXPLOITED, CLASSIFIER = PALETTE[4], PALETTE[2]
# An estimate whose interval is wider than this is headed by the interval alone.
WIDE = 0.25
COUNTS = {"C": COOPERATOR, "D": DEFECTOR, "CC": PALETTE[5], "CD": EXPLOITED, "DD": PALETTE[3]}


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
    redraw, snapshot = use_redraw(), model.snapshot()
    weak_spots = use_background(
        (lambda: risk.sharpening_vulnerability(snapshot, model.entropy)) if vulnerability else None,
        [model, snapshot.dynamics],
    )

    def pick(position: int) -> None:
        flip(model, list(model.grid.G)[position])
        redraw()

    colours = [MUTED, MUTED] if vulnerability else [COOPERATOR, DEFECTOR]
    state: dict[str, Any] = {
        "summary": f"Update {model.steps}: {model.C} cooperators and {model.D} defectors",
        "colours": colours,
        "exploited": EXPLOITED,
        "key": [
            key("cooperator", colours[0], "circle"),
            key("defector", colours[1], "square"),
            key("exploited link", EXPLOITED, "line"),
        ],
    }
    note = weak_spots.problem or ("Estimating each node's vulnerability…" if vulnerability else "")
    if weak_spots.value:
        chances, note = weak_spots.value
        high = max(0.01, math.ceil(100 * np.nan_to_num(chances).max()) / 100)
        state["values"] = json_numbers(chances.round(3))
        state["scale"] = colour_scale("chance that one defector there takes over", colormaps["viridis"], high=high)
    return Agents(model, state, squares=snapshot.defects, rows=rows, note=note, on_pick=pick)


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
    return view(Chart("Agents and links, by strategy", lines, x=_updates(length - 1), y=Axis("count", 0, whole=True)))


@solara.component
def CollapseRisk(model: abm.InvasionModel, *, classifier: Any = None, network: Any = None) -> solara.Element:
    """The chance that the present state ends in collapse, from playing copies of it to their ends, and its history.

    Args:
        model: An InvasionModel, or a subclass's. As in `model.collapse_risk`, the copies play without mutation and
            without a subclass's own `step`.
        classifier: A fitted `ml.Classifier`, whose estimate from the latest counts is shown too.
        network: The model's recipe or graph, to be compared with the one that the classifier was trained on.
    """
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
    guesses, guess_in_words = use_guesses(classifier, model, snapshot, network)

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
    figure, basis = _risk_in_words(history[-1]) if history else ("Collapse risk: …", "Playing this state on…")
    return view(
        text("figure", figure),
        text("problem" if live.problem else "note", live.problem or basis + _left_out(model)),
        text("note", guess_in_words),
        Chart("Risk over time", lines, x=_updates(update), y=Axis("probability", 0, 1)),
    )


def _left_out(model: abm.InvasionModel) -> str:
    """What the model does and its continuations do not."""
    own_step = type(model).step is not abm.InvasionModel.step
    parts = [f"{type(model).__name__}'s own step"] * own_step + ["mutation"] * bool(model.mutation)
    return f" The risk leaves out {' and '.join(parts)}." if parts else ""


def _updates(last: int) -> Axis:
    return Axis("updates", 0, max(10, last), whole=True)


def _risk_in_words(found: risk.Risk) -> tuple[str, str]:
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
    # Rounded outwards, so that a near certainty does not read as a certainty.
    interval = f"{math.floor(100 * estimate.low)}% to {math.ceil(100 * estimate.high)}%"
    figure = f"Collapse risk: {interval if estimate.high - estimate.low > WIDE else f'{estimate.value:.0%}'}"
    basis += f" (95% interval {interval})"
    basis += f", of which {found.undecided:,} never froze." if found.undecided else "."
    return figure, basis
