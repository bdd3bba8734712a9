"""The figure of a collapse on a network that changes."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from tipwatch import abm
from tipwatch.core import checks
from tipwatch.core.errors import InputError
from tipwatch.visualization.evolution import plot_state
from tipwatch.visualization.style import COOPERATOR, MUTED, literal, new_figure

MOMENTS = ("before", "during", "after")


def plot_collapse(runs: xr.Dataset, *, collapse: int = 0, ax: Any = None, **levels: Any) -> Figure:
    """One run through a collapse, with its network before, during and after, by replay.

    Args:
        runs: From `abm.simulate_evolution`, on a network that changes.
        collapse: Which of the collapses that `abm.find_collapses` lists, from 0.
        ax: The Axes to draw on.
        **levels: The `strategy`, `low` and `high` of `abm.find_collapses`.
    """
    events = abm.find_collapses(runs, **levels).query("event == 'collapse'")
    if events.empty or "mean_degree" not in runs:
        raise InputError("These runs hold no collapse on a changing network; run longer, or with more mutation.")
    number, _, onset, end = events.iloc[checks.whole("collapse", collapse, low=0, high=len(events) - 1)]
    strategy, margin = levels.get("strategy", "C"), 2 * (end - onset)
    run = runs.sel(run=number, generation=slice(onset - margin, end + margin))
    share = run["shares"].sel(strategy=strategy)
    during = int((share.to_series().loc[onset:end] - 0.5).abs().idxmin())
    after = int(run["generation"].sel(generation=end + margin // 4, method="ffill"))

    figure, (course, below) = new_figure(2, size=(10, 6.5), ax=ax, height_ratios=[2, 3])
    networks, degree = new_figure(1, 3, ax=below)[1], course.twinx()
    course.plot(run["generation"], share, color=COOPERATOR)
    course.set(xlabel="generation", ylim=(-0.02, 1.02))
    course.set_ylabel(literal(f"share of {strategy}"), color=COOPERATOR)
    degree.plot(run["generation"], run["mean_degree"], color=MUTED)
    degree.set_ylabel("mean degree", color=MUTED)
    degree.set_ylim(bottom=0)

    model = abm.EvolutionModel.replay(runs, run=number)
    for axis, name, generation in zip(networks, MOMENTS, np.array([onset, during, after]).tolist(), strict=True):
        model.advance((generation - model.generation) * len(model.strategies))
        plot_state(model, ax=axis)
        axis.set_title(f"{name}: generation {generation:,}", fontsize="medium")
        course.axvline(generation, color="black", linestyle=":", linewidth=0.8)
    return figure
