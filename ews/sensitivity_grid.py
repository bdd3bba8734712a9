"""How much a conclusion owes to the choice of window and bandwidth."""

from collections.abc import Iterable, Sequence
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from tipwatch.core import seeds
from tipwatch.core.errors import InputError
from tipwatch.core.progress import progress_bar
from tipwatch.ews.analysis import analyze


def sensitivity(
    series: Any,
    *,
    windows: float | Sequence[float] = (0.15, 0.25, 0.35, 0.5, 0.65),
    bandwidths: float | Sequence[float] = (0.05, 0.1, 0.2, 0.3, 0.5),
    surrogates: int = 199,
    rng: seeds.Rng = None,
    progress: bool = True,
    **options: Any,
) -> pd.DataFrame:
    """`analyze` at every window and bandwidth; `options` are its other arguments.

    The table has a row for each window, bandwidth and indicator, with its tau, p_value, combined_p and the reason for
    any NaN. A pair that does not fit the series is left out. Trust a trend that holds over most of the grid: the best
    cell's p-value is not a fair one. The verdict depends on neither size, so it is not in the table.
    """
    seed, cells, tables, refusal = seeds.seed_from(rng), list(product(_sizes(windows), _sizes(bandwidths))), [], None
    first = None
    with progress_bar("Windows and bandwidths", len(cells), show=progress) as advance:
        for window, bandwidth in cells:
            sizes: dict[str, Any] = {"window": window, "bandwidth": bandwidth}
            try:
                result = analyze(series, **sizes, surrogates=surrogates, rng=seed, progress=False, **options)
            except InputError as error:
                refusal = refusal or error
            else:
                table = result.summary().reset_index().assign(**sizes, combined_p=result.combined_p)
                first = first or result
                if first.shift is not None:
                    table = table.assign(p_value=np.nan, combined_p=np.nan, reason=first.verdict)
                tables.append(table)
            advance(1)
    if not tables:
        raise refusal or InputError("The grid is empty; give at least one window and one bandwidth.")
    table = pd.concat(tables, ignore_index=True)
    return table[["window", "bandwidth", "indicator", "tau", "p_value", "combined_p", "reason"]]


def _sizes(asked: Any) -> list[Any]:
    return list(asked) if isinstance(asked, Iterable) and not isinstance(asked, str) else [asked]
