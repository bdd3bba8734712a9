"""Plots of population series and their forecasts."""

from collections.abc import Mapping
from itertools import combinations
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tipwatch.core.errors import InputError
from tipwatch.visualization.arguments import check_kind, table_with
from tipwatch.visualization.style import MUTED, PALETTE, SIDE, literal, new_figure
from tipwatch.visualization.times import drawable, label_times

MOST_PANELS = 12
DASHES = ("--", ":", "-.")


def plot_forecast(
    observed: pd.DataFrame,
    forecast: pd.DataFrame,
    *,
    truth: pd.DataFrame | None = None,
    interval: Any = None,
    level: float = 0.9,
    ax: Any = None,
) -> Figure:
    """A panel for each of the first 12 columns: the end of `observed`, and the forecast that follows it.

    Args:
        observed: The rows before the forecast.
        forecast: The result of `Forecaster.forecast`.
        truth: What really followed, if that is known.
        interval: The result of `Forecaster.forecast_interval`.
        level: The interval's level, for the legend.
        ax: Your own Axes to draw on: one for each panel, or one whose place is divided.
    """
    forecast = table_with(forecast, name="The forecast")
    columns = forecast.columns[:MOST_PANELS]
    observed = _beside(forecast, observed, "What was observed").iloc[-max(100, 2 * len(forecast)) :]
    truth = None if truth is None else _beside(forecast, truth, "The truth")
    figure, axes = new_figure(len(columns), size=(8, 1.4 + 1.5 * len(columns)), ax=ax, sharex=True, squeeze=False)
    for axis, column in zip(axes[:, 0], columns, strict=True):
        axis.plot(*_line(observed[column]), color="black", linewidth=1, label="observed")
        if truth is not None:
            axis.plot(*_line(truth[column]), color=MUTED, linewidth=1, label="truth")
        axis.plot(*_line(forecast[column]), "--" if len(forecast) > 1 else "o", color=PALETTE[0], label="forecast")
        if interval is not None:
            band = *_line(interval.lower[column]), interval.upper[column]
            axis.fill_between(*band, color=PALETTE[0], alpha=0.2, linewidth=0, label=f"{100 * level:g}% interval")
        axis.set_ylabel(literal(column, **SIDE))
    label_times(axes[-1, 0], observed.index.append(forecast.index))
    return _with_legend(figure, axes[0, 0], shared=ax is not None)


def plot_predictions(truth: pd.DataFrame, predictions: Mapping[str, pd.DataFrame], *, ax: Any = None) -> Figure:
    """A row for each of the first 12 columns: the truth with each method's values, and their absolute errors."""
    truth = table_with(truth, name="The truth")
    columns, predictions = truth.columns[:MOST_PANELS], _methods(truth, predictions)
    if apart := [name for name, predicted in predictions.items() if not predicted.index.isin(truth.index).any()]:
        raise InputError(f"{apart[0]!r} shares no time with the truth, so it has no errors; give both the same index.")
    figure, axes = new_figure(len(columns), 2, size=(10, 1 + 1.6 * len(columns)), ax=ax, sharex=True, squeeze=False)
    for (values, errors), column in zip(axes, columns, strict=True):
        values.plot(*_line(truth[column]), color=MUTED, linewidth=2, alpha=0.6, label="truth")
        # Fixing the range keeps one wild forecast from flattening the rest.
        values.margins(y=0.15)
        values.set_ylim(values.get_ylim())
        for number, (name, predicted) in enumerate(predictions.items()):
            look = {"color": PALETTE[number % len(PALETTE)], "linewidth": 1}
            values.plot(*_line(predicted[column]), DASHES[number % len(DASHES)], label=literal(name, width=16), **look)
            error = (predicted[column] - truth[column]).abs()
            errors.plot(*_line(error.where(error > 0)), alpha=0.7, **look)
            if (error > 0).any():
                errors.set_yscale("log")
        values.set_ylabel(literal(column, **SIDE))
        errors.set_ylabel("absolute error")
    for axis in axes[-1]:
        label_times(axis, truth.index)
    return _with_legend(figure, axes[0, 0], shared=ax is not None)


def plot_phase_portraits(
    truth: pd.DataFrame, predictions: Mapping[str, pd.DataFrame] | None = None, *, ax: Any = None
) -> Figure:
    """Each pair of the first four columns against each other, for the truth and for each method."""
    truth = table_with(truth, name="The truth").iloc[:, :4]
    pairs, predictions = list(combinations(truth.columns, 2)), _methods(truth, predictions, timed=False)
    if not pairs:
        raise InputError("A phase portrait needs two columns; give a table with at least two.")
    rows, across = -(-len(pairs) // 3), min(3, len(pairs))
    figure, axes = new_figure(rows, across, size=(1.5 + 3 * across, 0.5 + 3 * rows), ax=ax, squeeze=False)
    for axis, (x, y) in zip(axes.flat, pairs, strict=True):
        axis.plot(truth[x], truth[y], color=MUTED, linewidth=1.2, alpha=0.4, label="truth")
        axis.margins(0.1)
        axis.set(xlabel=literal(x, width=28), ylabel=literal(y, width=28))
        axis.set(xlim=axis.get_xlim(), ylim=axis.get_ylim())
        for number, (name, predicted) in enumerate(predictions.items()):
            look = {"color": PALETTE[number % len(PALETTE)], "linewidth": 1.2, "label": literal(name, width=16)}
            axis.plot(predicted[x], predicted[y], DASHES[number % len(DASHES)], **look)
    return _with_legend(figure, axes[0, 0], shared=ax is not None)


def _beside(first: pd.DataFrame, other: Any, name: str) -> pd.DataFrame:
    """A table that can share the panels and the axis of time of `first`."""
    other = table_with(other, first.columns[:MOST_PANELS], name=name)
    if len({isinstance(drawable(table.index), pd.DatetimeIndex) for table in (first, other)}) > 1:
        raise InputError("One table has dates and another has not; give them all the same kind of index.")
    return other


def _methods(truth: pd.DataFrame, predictions: Any, *, timed: bool = True) -> dict[str, pd.DataFrame]:
    check_kind(predictions, Mapping | None, "the predictions by name, as in {'my method': table}")
    return {
        name: _beside(truth, table, repr(name)) if timed else table_with(table, truth.columns, name=repr(name))
        for name, table in (predictions or {}).items()
    }


def _line(series: pd.Series) -> tuple[Any, Any]:
    return drawable(series.index), series.to_numpy()


def _with_legend(figure: Figure, first: Axes, *, shared: bool) -> Figure:
    """In a figure that the user shares with other plots, the legend stays within our first panel."""
    if shared:
        first.legend(frameon=False, fontsize="small")
    else:
        figure.legend(*first.get_legend_handles_labels(), loc="outside upper center", ncols=4, frameon=False)
    return figure
