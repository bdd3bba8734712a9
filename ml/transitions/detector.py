"""The risk of a transition, and its kind, for series that the user has no simulator of."""

import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tipwatch.core import checks
from tipwatch.core.errors import InputError
from tipwatch.core.progress import progress_bar
from tipwatch.core.series.timeline import Timeline, lay_out
from tipwatch.core.series.values import as_series
from tipwatch.ews.transitions import before_transition
from tipwatch.ml.transitions.evidence import borne_out
from tipwatch.ml.transitions.features import SHORTEST, describe, thinned
from tipwatch.ml.transitions.network import outcomes
from tipwatch.ml.transitions.polynomials import KINDS

FEWEST_CHANGES = 10
MOST_SCORES = 250
REASONS_SHOWN = 5


class _Record(NamedTuple):
    """What the network sees of a series, and the observations for the test of slowing."""

    features: np.ndarray
    at: np.ndarray
    values: np.ndarray


def transition_risk(series: Any, *, transition: Any = None, direction: str | None = None) -> Any:
    """The probability that a series, at its end, is well on its way to a bifurcation, or just entering it.

    One series in four of the network's training mix is, so 0.25 means no evidence either way. The risk passes 0.5 only
    if the test of `ews.analyze` also finds that recovery is slowing.

    Args:
        series: At least 60 values, raw or detrended, in any units, as a list, an array or a Series whose index is
            its time. Or many series: the rows of a 2-D array, a list or dict of series, or a DataFrame's columns.
        transition: Use only the times up to and including this one, or "auto" as in `ews.analyze`.
        direction: "backward" if larger times are earlier, else "forward"; see `ews.regularize`.

    Returns:
        A float for one series; for many an array, or a Series if they have names. One that is constant, too short
        or mostly missing raises InputError with the reason. Among many it gets NaN, and a warning gives the reason.
    """
    names, records = _records(series, transition=transition, direction=direction)
    risks = pd.Series(_risks(records, len(names)), names, name="risk")
    if _members(series) is None:
        return float(risks.iloc[0])
    return risks if isinstance(series, pd.DataFrame | Mapping) else risks.to_numpy(copy=True)


def transition_kind(series: Any, *, transition: Any = None, direction: str | None = None) -> pd.Series | pd.DataFrame:
    """The probabilities of a fold, hopf, transcritical and period_doubling bifurcation, given that one is coming.

    They sum to 1 whatever the risk, so read them only where that is high. The arguments are those of
    `transition_risk`. One series gives a Series, whose `idxmax()` is the likely kind; many give a row each.
    """
    names, records = _records(series, transition=transition, direction=direction)
    found = _by_kind(records, len(names))
    kinds = pd.DataFrame(found / found.sum(axis=1, keepdims=True), names, list(KINDS))
    return kinds.iloc[0].rename("probability") if _members(series) is None else kinds


def rolling_transition_risk(
    series: Any,
    *,
    window: int | None = None,
    every: int | None = None,
    transition: Any = None,
    direction: str | None = None,
    progress: bool = True,
) -> pd.Series:
    """`transition_risk` at each time of one series, from the values up to that time and none after it.

    Args:
        series: A list, an array or a Series whose index is its time.
        window: Use only so many of the latest values. By default each score uses all since the start.
        every: Score every so many times, and the last. By default all are scored, up to 250 evenly spread.
        transition: Stop at this time, or "auto".
        direction: "backward" if larger times are earlier, else "forward"; see `ews.regularize`.
        progress: Show a bar on long work.

    Returns:
        The risk by observed time, earliest first. It is NaN where the values so far cannot be scored, as before the
        60th. If none can, InputError gives the reason.
    """
    series = _mostly_present(as_series(series))
    timeline = before_transition(series, transition, direction)
    direction = "forward" if timeline.index.is_monotonic_increasing else "backward"
    series = series.iloc[timeline.rows]
    window = len(series) if window is None else checks.whole("window", window, low=SHORTEST)
    stops = 1 + np.flatnonzero(~series.index.duplicated(keep="last"))
    every = -(-len(stops) // MOST_SCORES) if every is None else checks.whole("every", every)
    stops = np.union1d(stops[every - 1 :: every], stops[-1:])

    risks, reason = np.full(len(stops), np.nan), InputError()
    with progress_bar("Scoring", len(stops), show=progress) as advance:
        for row, stop in enumerate(stops.tolist()):
            try:
                past = _mostly_present(series.iloc[max(0, stop - window) : stop])
                risks[row] = _risks({0: _record(lay_out(past, direction=direction))}, 1)[0]
            except InputError as error:
                reason = error
            advance(1)
    if np.isnan(risks).all():
        raise reason
    return pd.Series(risks, series.index[stops - 1], name="risk")


def _members(series: Any) -> list[tuple[Any, Any]] | None:
    """The name and values of each series in a collection, or None for a single series."""
    if isinstance(series, pd.DataFrame | Mapping):
        return list(series.items())
    if isinstance(series, list | tuple):
        return list(enumerate(series)) if series and np.ndim(series[0]) else None
    return list(enumerate(series)) if np.ndim(series) == 2 and np.shape(series)[1] != 1 else None


def _by_kind(records: dict[int, _Record], count: int) -> np.ndarray:
    """The network's probabilities (series, kind) that each kind of transition is coming; NaN without a record."""
    table = np.full((count, len(KINDS)), np.nan)
    table[list(records)] = outcomes(np.array([record.features for record in records.values()]))[:, :-1]
    return table


def _risks(records: dict[int, _Record], count: int) -> np.ndarray:
    risks = _by_kind(records, count).sum(axis=1)
    for row, record in records.items():
        risks[row] = borne_out(risks[row], record.at, record.values)
    return risks


def _records(series: Any, *, transition: Any, direction: str | None) -> tuple[pd.Index, dict[int, _Record]]:
    """The names of the series, and by position the records of those that can be scored."""

    def record_of(member: pd.Series) -> _Record:
        return _record(before_transition(_mostly_present(member), transition, direction))

    members = _members(series)
    if members is None:
        return pd.RangeIndex(1), {0: record_of(as_series(series))}
    if getattr(series, "ndim", 0) == 2 and not isinstance(series, pd.DataFrame) and series.shape[1] < SHORTEST:
        raise InputError(
            f"The rows of an array of shape {series.shape} are too short to be series; give each at least {SHORTEST} "
            "points, or transpose the array if its columns are the series."
        )
    records, reasons = {}, []
    for row, (name, member) in enumerate(members):
        try:
            records[row] = record_of(_unpadded(as_series(member)))
        except InputError as error:
            reasons.append(f"Series {name!r}: {error}")
    if not records:
        raise InputError(f"No series can be scored. {reasons[0]}" if reasons else "There are no series; give some.")
    if reasons:
        shown = "\n".join(reasons[:REASONS_SHOWN] + ["…"] * (len(reasons) > REASONS_SHOWN))
        warnings.warn(f"{len(reasons):,} of {len(members):,} series got NaN.\n{shown}", stacklevel=3)
    return pd.Index([name for name, _ in members]), records


def _unpadded(series: pd.Series) -> pd.Series:
    """Without the missing ends that a table gives its shorter series."""
    present = np.flatnonzero(pd.notna(series.array))
    return series.iloc[present[0] : present[-1] + 1] if 0 < len(present) < len(series) else series


def _mostly_present(series: pd.Series) -> pd.Series:
    missing = pd.isna(series.array).sum()
    if len(series) / 2 < missing < len(series):
        raise InputError(
            f"The series is mostly missing: {missing:,} of its {len(series):,} values are; give a stretch that is "
            "mostly observed, or average over longer steps."
        )
    return series


def _record(timeline: Timeline) -> _Record:
    """The timeline's record, if it is worth a number."""
    values, filled = thinned(timeline.values()[0]), thinned(timeline.filled)
    observed = values[~filled]
    if len(observed) < SHORTEST:
        raise InputError(f"The series is too short: it has {len(observed)} values; give at least {SHORTEST}.")
    changes = np.count_nonzero(observed[1:] != observed[:-1])
    if changes < FEWEST_CHANGES:
        state = f"nearly constant, with under {FEWEST_CHANGES} changes" if changes else "constant"
        raise InputError(f"The series is {state}; give one that fluctuates, for the risk is read from fluctuations.")
    scaled = values / np.abs(values).max()
    if np.abs(np.diff(scaled, 6)).max() < max(1e-9 * np.ptp(scaled), 1e-13):
        raise InputError("The series is a smooth curve without noise; give one that fluctuates about its trend.")
    # Lines drawn across gaps would look like rising autocorrelation, so the network is shown the gaps themselves.
    return _Record(describe(np.where(filled, np.nan, values)), thinned(timeline.at), thinned(timeline.observed[0]))
