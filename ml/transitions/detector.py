"""The risk of a transition, and its kind, for series that the user has no simulator of."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from tipwatch import ews
from tipwatch.core import checks
from tipwatch.core.errors import InputError
from tipwatch.core.progress import progress_bar
from tipwatch.core.series.timeline import lay_out
from tipwatch.core.series.values import as_series
from tipwatch.ml.transitions.features import SHORTEST, describe, thinned
from tipwatch.ml.transitions.network import outcomes
from tipwatch.ml.transitions.polynomials import KINDS

FEWEST_CHANGES = 10
MOST_SCORES = 2000
REASONS_SHOWN = 5


def transition_risk(series: Any, *, transition: Any = None, direction: str | None = None) -> Any:
    """The probability that a series, at its end, is well on its way to a bifurcation, or just entering it.

    It is calibrated to a generated mix in which one series in four is, so 0.25 means no evidence either way.

    Args:
        series: At least 60 values, raw or detrended, in any units, as a list, an array or a Series whose index is
            its time. Or many series: the rows of a 2-D array, a list or dict of series, or a DataFrame's columns.
        transition: Use only the times up to and including this one.
        direction: "backward" if larger times are earlier, else "forward"; see `ews.regularize`.

    Returns:
        A float for one series; for many an array, or a Series if they have names. One that is constant, too short
        or mostly missing raises InputError with the reason. Among many it gets NaN, and a warning gives the reason.
    """
    found = _by_outcome(series, transition=transition, direction=direction)
    risks = found.sum(axis=1).where(found.notna().all(axis=1)).clip(upper=1).rename("risk")
    if _members(series) is None:
        return float(risks.iloc[0])
    return risks if isinstance(series, pd.DataFrame | Mapping) else risks.to_numpy(copy=True)


def transition_kind(series: Any, *, transition: Any = None, direction: str | None = None) -> pd.Series | pd.DataFrame:
    """The probabilities of a fold, hopf, transcritical and period_doubling bifurcation, given that one is coming.

    They sum to 1 whatever the risk, so read them only where that is high. The arguments are those of
    `transition_risk`. One series gives a Series, whose `idxmax()` is the likely kind; many give a row each.
    """
    found = _by_outcome(series, transition=transition, direction=direction)
    kinds = found.div(found.sum(axis=1), axis=0)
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
        every: Score every so many times, and the last. By default all are scored, up to 2,000 evenly spread.
        transition: Stop at this time.
        direction: "backward" if larger times are earlier, else "forward"; see `ews.regularize`.
        progress: Show a bar on long work.

    Returns:
        The risk by observed time, earliest first. It is NaN where the values so far cannot be scored, as before the
        60th. If none can, InputError gives the reason.
    """
    series = _mostly_present(as_series(series))
    timeline = lay_out(series, transition=transition, direction=direction)
    direction = "forward" if timeline.index.is_monotonic_increasing else "backward"
    series = series.iloc[timeline.rows]
    window = len(series) if window is None else checks.whole("window", window, low=SHORTEST)
    stops = 1 + np.flatnonzero(~series.index.duplicated(keep="last"))
    every = -(-len(stops) // MOST_SCORES) if every is None else checks.whole("every", every)
    stops = np.union1d(stops[every - 1 :: every], stops[-1:])

    features, reason = {}, InputError()
    with progress_bar("Scoring", len(stops), show=progress) as advance:
        for row, stop in enumerate(stops.tolist()):
            past = slice(max(0, stop - window), stop)
            try:
                if timeline.complete:
                    features[row] = _features(timeline.observed[0, past], np.zeros(stop - past.start, bool))
                else:
                    features[row] = _features_of(series.iloc[past], direction=direction)
            except InputError as error:
                reason = error
            advance(1)
    if not features:
        raise reason
    risks = np.full(len(stops), np.nan)
    risks[list(features)] = np.minimum(outcomes(np.array(list(features.values())))[:, :-1].sum(axis=1), 1)
    return pd.Series(risks, series.index[stops - 1], name="risk")


def _members(series: Any) -> list[tuple[Any, Any]] | None:
    """The name and values of each series in a collection, or None for a single series."""
    if isinstance(series, pd.DataFrame | Mapping):
        return list(series.items())
    if isinstance(series, list | tuple):
        return list(enumerate(series)) if series and np.ndim(series[0]) else None
    return list(enumerate(series)) if np.ndim(series) == 2 and np.shape(series)[1] != 1 else None


def _by_outcome(series: Any, **timing: Any) -> pd.DataFrame:
    """A row for each series, of the probabilities that each kind of transition is coming."""
    members = _members(series)
    if members is None:
        return pd.DataFrame(outcomes(_features_of(as_series(series), **timing)[None])[:, :-1], columns=list(KINDS))
    if getattr(series, "ndim", 0) == 2 and not isinstance(series, pd.DataFrame) and series.shape[1] < SHORTEST:
        raise InputError(
            f"The rows of an array of shape {series.shape} are too short to be series; give each at least {SHORTEST} "
            "points, or transpose the array if its columns are the series."
        )
    features, reasons = {}, []
    for row, (name, member) in enumerate(members):
        try:
            features[row] = _features_of(_unpadded(as_series(member)), **timing)
        except InputError as error:
            reasons.append(f"Series {name!r}: {error}")
    if not features:
        raise InputError(f"No series can be scored. {reasons[0]}" if reasons else "There are no series; give some.")
    if reasons:
        shown = "\n".join(reasons[:REASONS_SHOWN] + ["…"] * (len(reasons) > REASONS_SHOWN))
        warnings.warn(f"{len(reasons):,} of {len(members):,} series got NaN.\n{shown}", stacklevel=3)
    table = np.full((len(members), len(KINDS)), np.nan)
    table[list(features)] = outcomes(np.array(list(features.values())))[:, :-1]
    return pd.DataFrame(table, pd.Index([name for name, _ in members]), list(KINDS))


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


def _features_of(series: pd.Series, **timing: Any) -> np.ndarray:
    even, filled, _ = ews.regularize(_mostly_present(series), **timing)
    return _features(even.to_numpy(), filled)


def _features(values: np.ndarray, filled: np.ndarray) -> np.ndarray:
    """The features of even values whose `filled` points were gaps, if they are worth a number."""
    values, filled = thinned(values), thinned(filled)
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
    return describe(np.where(filled, np.nan, values))
