"""The forecaster beside its methods and the baselines, on rows later than its training table."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from tipwatch.abm.populations import ideal_predictions
from tipwatch.core import intervals
from tipwatch.core.errors import InputError
from tipwatch.ml.forecast.fitted import NETWORK, Fitted
from tipwatch.ml.forecast.methods.baselines import LastValue
from tipwatch.ml.forecast.scaling import histories_of, inverse
from tipwatch.ml.forecast.tables import with_history

PARTS = {"network": "network alone", "linear": "linear part alone"}
MOST_STARTS, MOST_BLOCKS = 64, 10
# Errors closer than this many training deviations differ by rounding alone.
ROUNDING = 1e-12


def score(fitted: Fitted, table: pd.DataFrame, steps: int) -> pd.DataFrame:
    """The table of `Forecaster.score`."""
    starts, truth, forecasts = _forecasts(fitted, table, steps, len(table) if steps == 1 else MOST_STARTS)
    if steps == 1 and (ideal := ideal_predictions(table)) is not None:
        forecasts["noise alone"] = ideal.loc[starts].to_numpy()[:, None]
    span = table.index.get_loc(starts[-1]) - table.index.get_loc(starts[0]) + steps
    blocks = min(MOST_BLOCKS, span // steps)
    errors = {name: fitted.scaling.scaled_errors(paths, truth).mean(axis=1) for name, paths in forecasts.items()}
    rows = {}
    with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
        for name, error in errors.items():
            estimate = _mean(error, blocks)
            rows[name] = {
                "accuracy": 1 - np.abs(forecasts[name] - truth).sum() / np.abs(truth).sum(),
                **replace(estimate, low=max(estimate.low, 0)).columns("error"),
                "forecaster_is": "" if name == "forecaster" else _verdict(errors["forecaster"], error, blocks),
            }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("method")


def valid_steps(fitted: Fitted, table: pd.DataFrame, steps: int, threshold: float, starts: int) -> pd.DataFrame:
    """The table of `Forecaster.valid_steps`."""
    times, truth, forecasts = _forecasts(fitted, table, steps, starts)
    deviation, counts = fitted.scaling.level_sd, {}
    with np.errstate(over="ignore", invalid="ignore"):
        for name, paths in forecasts.items():
            squares = (((paths - truth) * inverse(deviation)) ** 2)[..., deviation > 0].mean(axis=-1)
            counts[name] = np.logical_and.accumulate(squares < threshold**2, axis=1).sum(axis=1)
    return pd.DataFrame(counts, index=times)


def _forecasts(
    fitted: Fitted, table: pd.DataFrame, steps: int, most: int
) -> tuple[pd.Index, np.ndarray, dict[str, np.ndarray]]:
    """The first times of at most `most` forecasts, and the truth and each method's values as (start, step, column)."""
    values, rows = with_history(table, fitted.tail), fitted.reads
    first = max(rows, len(values) - int((table.index > fitted.tail.index[-1]).sum()))
    if len(values) - first < steps:
        raise InputError(
            f"Scores need {steps:,} or more rows later than the end of training ({fitted.tail.index[-1]}), with "
            f"{rows} rows before them; give a later or longer table."
        )
    starts = np.unique(np.linspace(first, len(values) - steps, most).round().astype(int))
    truth, forecasts = histories_of(values, steps)[starts], {}
    for name, method in _methods(fitted).items():
        paths = (
            method.predict(values, first)[starts - first, None]
            if steps == 1
            else method.forecast(values, starts, steps)
        )
        forecasts[name] = paths if name == "VAR" else fitted.scaling.bounded(paths)
    return table.index[starts - len(values)], truth, forecasts


def _methods(fitted: Fitted) -> dict[str, Any]:
    """The forecaster, the network's parts, the other methods that cover every column, and the baselines."""
    methods: dict[str, Any] = {"forecaster": fitted.blend}
    methods |= {PARTS[name]: part for name, part in fitted.parts.items() if name in PARTS}
    for (name, method), errors in zip(fitted.blend.methods.items(), fitted.backtest_errors, strict=True):
        if name != "last value" and not fitted.network_only and np.isfinite(errors).all():
            methods["network, solved" if name == NETWORK else name] = method
    return methods | {"VAR": fitted.var, "last value": LastValue()}


def _mean(values: np.ndarray, blocks: int) -> intervals.Estimate:
    """Errors from neighbouring starts are correlated, so the interval is over the means of long stretches."""
    rough = intervals.mean(np.array([block.mean() for block in np.array_split(values, blocks)]))
    centre, reach = float(values.mean()), rough.high - rough.value
    return intervals.Estimate(centre, centre - reach, centre + reach)


def _verdict(own: np.ndarray, other: np.ndarray, blocks: int) -> str:
    if np.isinf(own).any() != np.isinf(other).any():
        return "worse" if np.isinf(own).any() else "better"
    lead = _mean(other - own, blocks)
    return "better" if lead.low > ROUNDING else "worse" if lead.high < -ROUNDING else "not clearly different"
