"""A saved classifier that follows an invasion, reading the latest window of its counts."""

from typing import Any, NamedTuple

import pandas as pd
import solara
import xarray as xr

from tipwatch import abm
from tipwatch.abm.evolution.batches import FEATURES
from tipwatch.ml.classify import provenance
from tipwatch.visualization.app.background import use_background
from tipwatch.visualization.app.charts import thinned
from tipwatch.visualization.app.invasion.flips import flips_of


class Guess(NamedTuple):
    """The classifier's risk from the counts of the updates `first` to `update`, and the settings new to it."""

    first: int
    update: int
    probability: float
    unfamiliar: list[str]


def use_guesses(
    classifier: Any, model: abm.InvasionModel, snapshot: abm.Snapshot, network: Any
) -> tuple[list[Guess], str]:
    """The classifier's answers so far, and the present one in words."""
    update, flips = model.steps, flips_of(model)
    # The background work is done one job at a time, and it alone changes this.
    history: list[Guess] = solara.use_memo(list, [model, classifier])
    rows = range(0) if classifier is None else _rows_read(classifier, update)
    # The DataCollector sees a flip only with the next update, and no training run had a flip in its window.
    earliest = flips[-1][0] + 1 if flips else 0
    ready = bool(rows) and rows[0] >= earliest

    def guess() -> Guess:
        collected = model.datacollector.model_vars
        counts = pd.DataFrame({name: collected[name][rows.start : rows.stop : rows.step] for name in FEATURES})
        probability = float(classifier.predict_proba(counts)[0])
        found = Guess(rows[0], update, probability, _unfamiliar(classifier, snapshot, network))
        history[:] = [*thinned(history), found]
        return found

    latest = use_background(guess if ready else None, [model, classifier, earliest], [update, snapshot.dynamics])
    if classifier is None:
        return [], ""
    if ready:
        words = latest.problem or (_in_words(latest.value) if latest.value else "reading the counts…")
    elif model.running:
        words = f"it answers once it has seen update {earliest + update - rows[0]:,}"
        words += ", a whole window after the last flip." if flips else "."
    else:
        words = "the run ended before it had seen a whole window."
    return list(history), f"Classifier: {words}"


def _rows_read(classifier: Any, last: int) -> range:
    every = int(classifier.trained_on_["every"] or 1)
    return range(last - (classifier.window - 1) * every, last + 1, every)


def _unfamiliar(classifier: Any, snapshot: abm.Snapshot, network: Any) -> list[str]:
    present, trained = xr.Dataset(), classifier.trained_on_
    snapshot.dynamics.record(present)
    if network is not None:
        abm.networks.as_source(network).record(present)
    settings = provenance.settings_of(present)
    names = [name for name, value in settings.items() if trained["settings"].get(name, value) != value]
    # A recipe's name says it all, but two graphs of one size differ only in their links.
    names = [name for name in names if name != "graph" or "network" not in names]
    fewest, most = trained["ranges"]["links"]
    return names + ["number of links"] * (not fewest <= snapshot.network.link_count <= most)


def _in_words(guess: Guess) -> str:
    words = f"{guess.probability:.0%}, from the counts of updates {guess.first:,} to {guess.update:,}."
    if guess.first:
        words += " It learned from the starts of runs, so this is an extrapolation."
    if guess.unfamiliar:
        words += f" It was trained with another {' and '.join(guess.unfamiliar)}, so it may be wrong here."
    return words
