"""The whole analysis of a series: order its times, detrend it, measure the indicators, and test their trends."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd

from tipwatch.core import checks, seeds
from tipwatch.core.errors import InputError
from tipwatch.core.series.timeline import Timeline
from tipwatch.core.series.values import as_series
from tipwatch.ews.arrays import in_batches
from tipwatch.ews.detrending.detrender import Method
from tipwatch.ews.indicator.univariate import DEFAULT_INDICATORS, Choice, choose
from tipwatch.ews.indicator.windows import EITHER, FALLS, RISES
from tipwatch.ews.recipe import Recipe
from tipwatch.ews.recovery.record import Recovery
from tipwatch.ews.result import Analysis, Ranking
from tipwatch.ews.significance.kendall import FEWEST_VALUES
from tipwatch.ews.significance.p_values import FEWEST_SURROGATES, p_values
from tipwatch.ews.significance.surrogates import NULLS, Surrogates, shared_stretches, suits_fourier, why_no_noise
from tipwatch.ews.transitions import before_transition, is_word

EXPECTED = {RISES: "rise", FALLS: "fall", EITHER: "either"}
TREATED_ALIKE = (
    "Filling gaps and resampling can make a trend by themselves. The surrogates were treated alike, so the p-values "
    "allow for that; the taus do not. The verdict uses the observed values alone."
)


def analyze(
    series: Any,
    *,
    detrend: Method = "gaussian",
    bandwidth: float = 0.2,
    window: float = 0.25,
    indicators: Choice = DEFAULT_INDICATORS,
    transition: Any = None,
    surrogates: int = 999,
    null: str = "ar",
    order: int = 3,
    stride: int = 1,
    expanding: bool = False,
    causal: bool = False,
    direction: str | None = None,
    rng: seeds.Rng = None,
    workers: int | None = None,
    progress: bool = True,
) -> Analysis:
    """Test whether a series recovers from shocks ever more slowly, and measure the classic indicators beside that.

    The verdict and the recovery rate depend on `series`, `transition` and `direction` alone. The other arguments are
    for the rolling indicators, Kendall's tau of each, and its p-value from surrogates.

    Args:
        series: A list, array or Series. A Series' index is its time; see `regularize` for gaps and uneven times.
        detrend: "gaussian", "lowess", "savgol", "linear", "difference" or "none"; see `detrend`, and for a function.
        bandwidth: The detrender's width. A float up to 1 is a share of the series; otherwise points.
        window: The trailing window, as a share or in points.
        indicators: Any of "variance", "sd", "cv", "ac1" (or "ac2" and so on), "skew", "kurtosis", "return_rate",
            "reddening", "smax", "dfa" and "sample_entropy", and functions of a window's residuals. A dict gives
            them names.
        transition: Use only the times up to and including this one. "auto" asks `find_transition`.
        surrogates: How many series of steady noise to compare with; 0 skips the indicators' p-values.
        null: "ar" for fitted autoregressive surrogates, or "fourier" for random phases.
        order: The degree of savgol's polynomials.
        stride: Points from one window's end to the next.
        expanding: Start every window at the first point; `window` is then the shortest.
        causal: Let no indicator value depend on a later point. Sizes must then be in points.
        direction: "backward" if larger times are earlier, else "forward"; see `regularize`.
        rng: A seed or Generator for the surrogates.
        workers: Cores to use; all by default.
        progress: Show a bar if the test takes long.
    """
    series = as_series(series)
    test = Test.checked(surrogates, null, rng, workers, progress)
    timeline = before_transition(series, transition, direction, causal)
    length = len(timeline.index)
    recipe = Recipe.for_series(length, detrend, bandwidth, order, causal, window, stride, expanding, choose(indicators))
    return examine(series, timeline, recipe, test, transition)


@dataclass(frozen=True)
class Test:
    """How trends are tested."""

    surrogates: int
    null: str
    seed: int
    workers: int | None
    progress: bool

    @classmethod
    def checked(cls, surrogates: int, null: str, rng: seeds.Rng, workers: int | None, progress: bool) -> Self:
        """The test that a user's arguments ask for."""
        surrogates = checks.whole("surrogates", surrogates, low=0, high=1_000_000)
        if 0 < surrogates < FEWEST_SURROGATES:
            raise InputError(f"{surrogates} surrogates can never give a p-value below 0.05; ask for 99 or more, or 0.")
        return cls(surrogates, checks.choice("null", null, NULLS), seeds.seed_from(rng), workers, progress)


def examine(
    data: pd.Series | pd.DataFrame, timeline: Timeline, recipe: Recipe, test: Test, transition: Any
) -> Analysis:
    """Measure one series, or one table of variables that are taken together, and prepare its tests."""
    timeline = replace(timeline, observed=timeline.observed.copy())  # the user may edit the data before a test is read
    values = timeline.values()
    batch = values if data.ndim == 1 else values[None]
    residuals = recipe.detrender.residuals(batch)
    measured = recipe.measure(batch, residuals)
    taus = recipe.taus(measured)[0]
    names, length = pd.Index(list(measured)), values.shape[1]
    table = np.full((len(names), length), np.nan)
    table[:, recipe.ends(length)] = [found[0] for found in measured.values()]

    notes = list(timeline.notes)
    reasons = {
        name: _why_no_trend(name, measured[name][0], values, residuals)
        for name, tau in zip(measured, taus, strict=True)
        if np.isnan(tau)
    }
    for name, found in measured.items():
        if name not in reasons and (undefined := np.isnan(found).sum()):
            notes.append(f"{name} is undefined in {undefined:,} of {found.size:,} windows, {_where_undefined(name)}.")

    directions = {name: kind.direction_in(values) for name, kind in recipe.indicators.items()}
    tau, stuck = pd.Series(taus, names, name="tau"), None
    if test.surrogates and len(reasons) < len(names):
        stuck = shared_stretches(timeline.observed, recipe.window if recipe.window > 1 else length // 4)
        if obstacle := why_no_noise(timeline, stuck, residuals):
            reasons, stuck = dict.fromkeys(names, obstacle) | reasons, None
        elif test.null == "fourier" and not suits_fourier(timeline):
            raise InputError("Fourier surrogates need evenly spaced times with few gaps; use the null 'ar'.")
        else:
            if stuck.any():
                notes.append(f"{stuck.mean():.0%} of the values lie in constant stretches, which the tests allow for.")
            if not timeline.complete:
                notes.append(TREATED_ALIKE)

    def labelled(array: np.ndarray) -> Any:
        if data.ndim == 1:
            return pd.Series(array[0], timeline.index, name=data.name)
        return pd.DataFrame(array.reshape(values.shape).T, timeline.index, data.columns)

    return Analysis(
        series=labelled(values),
        residuals=labelled(residuals),
        filled=timeline.filled,
        indicators=pd.DataFrame(table.T, timeline.index, names, copy=False),
        tau=tau,
        expected={name: EXPECTED[direction] for name, direction in directions.items()},
        transition=timeline.transition,
        settings={**recipe.settings(), "surrogates": test.surrogates, "null": test.null, "seed": test.seed},
        notes=notes,
        recovery=Recovery(timeline),
        _rank=partial(_rank, tau.copy(), list(directions.values()), reasons, timeline, recipe, test, stuck),
        _searched=is_word(transition, "auto"),
        _spatial=recipe.window == 1,
    )


def _rank(
    tau: pd.Series,
    directions: list[int],
    reasons: dict[str, str],
    timeline: Timeline,
    recipe: Recipe,
    test: Test,
    stuck: np.ndarray | None,
) -> Ranking:
    """The taus among those of surrogates, which share the `stuck` stretches. None there means no test."""
    if stuck is None:
        return Ranking(pd.Series(np.nan, tau.index, name="p_value"), np.nan, None, reasons)
    null_taus = np.empty((test.surrogates, len(tau)))
    surrogates = Surrogates.fitted(timeline, recipe.detrender, test.null, stuck)

    def work(part: slice) -> None:
        batch = surrogates.draw(test.seed, part)
        null_taus[part] = recipe.taus(recipe.measure(batch[:, 0] if batch.shape[1] == 1 else batch))

    shape = (test.surrogates, len(timeline.observed), len(timeline.index))
    in_batches(work, shape, workers=test.workers, progress=test.progress, description="Surrogates")
    p_value, combined_p = p_values(tau.to_numpy(), null_taus, directions)
    unranked = {
        name: f"{name} has no trend in most surrogates, so it cannot be ranked" for name in tau.index[np.isnan(p_value)]
    }
    table = pd.DataFrame(null_taus, columns=tau.index)
    return Ranking(pd.Series(p_value, tau.index, name="p_value"), combined_p, table, unranked | reasons)


def _why_no_trend(name: str, found: np.ndarray, values: np.ndarray, residuals: np.ndarray) -> str:
    if len(found) < FEWEST_VALUES:
        return f"the series is too short: a trend needs {FEWEST_VALUES} values"
    if (values == values[:, :1]).all():
        return "the series is constant"
    if (np.nanmax(residuals, axis=-1) == np.nanmin(residuals, axis=-1)).all():
        return "the series has no noise: detrending leaves constant residuals"
    if np.isfinite(found).sum() < FEWEST_VALUES:
        return f"{name} is undefined in nearly every window, {_where_undefined(name)}"
    return f"{name} is constant, so it has no trend"


def _where_undefined(name: str) -> str:
    return "as where the mean is zero" if name == "cv" else "as where the values are constant"
