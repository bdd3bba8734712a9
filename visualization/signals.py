"""Plots of early warning signals: an analysis, its surrogates, a monitor's alarms, a sensitivity grid, many series."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from tipwatch import ews
from tipwatch.core.errors import InputError
from tipwatch.core.series.values import as_series
from tipwatch.ews.sentences import p_in_words
from tipwatch.visualization.arguments import check_kind, table_with
from tipwatch.visualization.style import MUTED, PALETTE, SIDE, literal, new_figure
from tipwatch.visualization.times import beyond, drawable, label_times

BLUE, RED = PALETTE[:2]
MOST_LINES = 30
ONE_ANALYSIS = "the result of ews.analyze, or one series' result out of ews.analyze_many"


def plot_analysis(result: ews.Analysis, *, full: pd.Series | None = None) -> Figure:
    """The series with its trend, above the recovery rate and each indicator. Time runs toward the present.

    `full` is the whole record, to show in grey what came after the transition.
    """
    check_kind(result, ews.Analysis, ONE_ANALYSIS)
    figure, axes = _stack(result, full)
    _draw_rate(axes[1], result)
    for axis, name in zip(axes[2:], result.indicators, strict=True):
        axis.set_title(literal(_scores(result, name), width=100), loc="left", fontsize=9)
    return figure


def plot_alarms(watch: ews.Watch) -> Figure:
    """The series, the score against the alarm's threshold, and the causal indicators. The baseline is shaded."""
    check_kind(watch, ews.Watch, "the result of ews.monitor")
    figure, axes = _stack(watch.analysis, None)
    times = drawable(watch.score.index)
    axes[1].plot(times, watch.score.to_numpy(), color=BLUE, linewidth=1.2)
    axes[1].plot(times, watch.score.where(watch.alarms).to_numpy(), ".", color=RED, markersize=3)
    axes[1].axhline(watch.threshold, color=RED, linestyle=":", label="threshold")
    axes[1].set_ylabel("score")
    axes[1].set_title(repr(watch).split(". ")[0], loc="left", fontsize=9)
    axes[1].legend(frameon=False, fontsize=8, loc="lower right", bbox_to_anchor=(1, 1), borderpad=0)
    for axis in axes:
        axis.axvspan(times[0], drawable(pd.Index([watch.baseline_end]))[0], color=MUTED, alpha=0.12, linewidth=0)
    return figure


def plot_surrogates(result: ews.Analysis) -> Figure:
    """For each indicator, the surrogates' taus as a histogram and the data's tau as a line."""
    check_kind(result, ews.Analysis, ONE_ANALYSIS)
    if result.surrogate_tau is None:
        raise InputError("The analysis has no surrogates to plot; run it with surrogates=999.")
    figure, axes = _panels(len(result.tau))
    for axis, name in zip(axes, result.tau.index, strict=True):
        axis.hist(result.surrogate_tau[name].dropna(), bins=np.linspace(-1, 1, 31), color=MUTED, alpha=0.6)
        axis.axvline(result.tau[name], color=RED)
        axis.set(xlabel=literal(f"τ of {_spoken(name)}", width=26), xlim=(-1.02, 1.02))
        axis.set_title(literal(_scores(result, name), width=32, lines=3), fontsize=9)
    axes[0].set_ylabel("surrogates")
    return figure


def plot_sensitivity(grid: pd.DataFrame) -> Figure:
    """The table of `ews.sensitivity` as a map of tau for each indicator, with a dot where p < 0.05."""
    grid = table_with(grid, ["indicator", "window", "bandwidth", "tau", "p_value"])
    figure, axes = _panels(grid["indicator"].nunique())
    for axis, (name, rows) in zip(axes, grid.groupby("indicator", sort=False), strict=True):
        tau, p_value = (rows.pivot(index="bandwidth", columns="window", values=value) for value in ("tau", "p_value"))
        image = axis.imshow(tau, origin="lower", cmap="RdBu_r", vmin=-1, vmax=1, aspect="auto")
        axis.plot(*np.nonzero(p_value.to_numpy() < 0.05)[::-1], "o", color="white", markeredgecolor="black")
        axis.set_xticks(range(tau.shape[1]), [f"{size:g}" for size in tau.columns], fontsize=8)
        axis.set_yticks(range(tau.shape[0]), [f"{size:g}" for size in tau.index], fontsize=8)
        axis.set(title=literal(_spoken(name), width=22), xlabel="window")
    axes[0].set_ylabel("bandwidth")
    figure.colorbar(image, ax=axes, label="τ (dot: p < 0.05)")
    return figure


def plot_many(results: ews.Analyses) -> Figure:
    """Each series' tau for each indicator, in red where its p-value is below 0.05, with the median as a bar."""
    check_kind(results, ews.Analyses, "the result of ews.analyze_many")
    names = list(results.tau)
    figure, axis = new_figure(size=(max(5, 1.3 * len(names) + 2), 4))
    spread = np.linspace(-0.25, 0.25, len(results.tau) + 2)[1:-1]
    for place, name in enumerate(names):
        tau, strong = results.tau[name].to_numpy(), results.p_value[name].to_numpy() < 0.05
        axis.scatter(place + spread, tau, c=np.where(strong, RED, MUTED), s=14, alpha=0.8, linewidths=0)
        axis.hlines(results.tau[name].median(), place - 0.33, place + 0.33, color="black")
    axis.axhline(0, color=MUTED, linewidth=0.5)
    axis.set_xticks(range(len(names)), [literal(_spoken(name), **SIDE) for name in names])
    axis.set(ylabel="τ", ylim=(-1.05, 1.05), title=f"{len(results.tau):,} series (red: p < 0.05)")
    return figure


def _spoken(indicator: object) -> str:
    return str(indicator).replace("_", " ")


def _panels(count: int) -> tuple[Figure, list[Any]]:
    figure, _ = new_figure(1, count, size=(2.5 * count + 1, 2.9), sharey=True)
    return figure, list(figure.axes)


def _scores(result: ews.Analysis, name: str) -> str:
    if np.isnan(result.tau[name]):
        return f"No trend: {result.reasons[name]}"
    p_value = result.p_value[name]
    return f"τ = {result.tau[name]:.2f}" + ("" if np.isnan(p_value) else f", p = {p_value:.2g}")


def _stack(result: ews.Analysis, full: pd.Series | None) -> tuple[Figure, list[Any]]:
    """The series and the indicators on one axis of time, with an empty panel between them."""
    rows = 2 + result.indicators.shape[1]
    figure, axes = new_figure(rows, size=(8, 1.35 * rows + 1), sharex=True, height_ratios=[1.7, 1.4] + [1] * (rows - 2))
    index, top = result.series.index, axes[0]
    times = drawable(index)
    if result.series.ndim == 2:
        top.plot(times, result.series.iloc[:, :MOST_LINES].to_numpy(), linewidth=0.5, alpha=0.6)
        top.set_ylabel("values")
    else:
        _draw_series(top, result, full)
    for axis, (name, found) in zip(axes[2:], result.indicators.items(), strict=True):
        # With a stride the values stand apart; with none, a break in the line is an undefined window.
        found = found.dropna() if result.settings["stride"] > 1 else found
        axis.plot(drawable(found.index), found.to_numpy(), color=BLUE, linewidth=1.2)
        axis.set_ylabel(literal(_spoken(name), **SIDE))
    if result.transition is not None:
        for axis in axes:
            axis.axvline(drawable(pd.Index([result.transition]))[0], color="black", linestyle="--", linewidth=0.8)
    label_times(axes[-1], index)
    figure.align_ylabels()
    return figure, list(axes)


def _draw_rate(axis: Any, result: ews.Analysis) -> None:
    rates, times = result.recovery_rate, drawable(result.series.index)
    axis.set_ylabel("recovery rate")
    if result.recovery.obstacle:
        axis.set_title(literal(f"No recovery rate: {result.recovery.obstacle}", width=100), loc="left", fontsize=9)
        axis.set_yticks([])
        return
    # Where the memory nears zero the rate is unbounded, and would flatten the rest.
    top = 1.1 * max(min(rates["rate_high"].max(), 2 * rates["rate"].quantile(0.85)), -rates["rate_low"].min())
    axis.fill_between(times, rates["rate_low"], rates["rate_high"].clip(upper=top), color=RED, alpha=0.18, linewidth=0)
    axis.plot(times, rates["rate"].to_numpy(), color=RED, linewidth=1.4)
    axis.axhline(0, color=MUTED, linewidth=0.5)
    axis.set_ylim(min(rates["rate_low"].min(), 0) - 0.04 * top, top)
    finding = {True: "Slowing", False: "No clear slowing", None: "No verdict"}[result.warning]
    unit = f"rate per {result.recovery.timeline.clock.duration_unit}, with its 95% interval"
    axis.set_title(literal(f"{finding}, {p_in_words(result.slowing_p)}; {unit}", width=100), loc="left", fontsize=9)


def _draw_series(axis: Any, result: ews.Analysis, full: pd.Series | None) -> None:
    times, values = drawable(result.series.index), result.series.to_numpy()
    if full is not None and result.transition is not None:
        # Starting from the last analysed point shows the jump itself.
        after = beyond(as_series(full), result.series.index)
        line = times[-1:].append(after.index), np.r_[values[-1], after.to_numpy(float, na_value=np.nan)]
        axis.plot(*line, color=MUTED, linewidth=0.7, label="after the transition")
    axis.plot(times, values, color=BLUE, linewidth=0.7, label="series")
    if result.settings["detrend"] not in ("none", "difference"):
        axis.plot(times, result.trend.to_numpy(), color="black", linewidth=1.2, label="trend")
    if result.filled.any():
        axis.plot(times[result.filled], values[result.filled], ".", color=RED, markersize=3, label="filled gap")
    axis.set_ylabel(literal("value" if result.series.name is None else result.series.name, width=20, lines=3))
    axis.legend(frameon=False, fontsize=8, ncols=4, loc="lower left", bbox_to_anchor=(0, 1))
