"""What the default predictor reads of any model's reporters, whose meaning and units it does not know."""

from typing import Any, NamedTuple

import numpy as np

# The summaries of a reporter that describe its last value come first. The others describe its course.
OF_STATE = 3
# Values further than this many deviations from the centre count as this far, which keeps single precision finite.
FURTHEST = 1e3


class Units(NamedTuple):
    """Each reporter's centre, spread and range in training. `floor` is 0 for one that was never negative."""

    centre: np.ndarray
    spread: np.ndarray
    floor: np.ndarray
    low: np.ndarray
    high: np.ndarray

    @classmethod
    def learn(cls, counts: np.ndarray) -> Units:
        columns = []
        for values in np.moveaxis(counts, 2, 0):
            finite = values[np.isfinite(values)].astype(float)
            finite = finite if len(finite) else np.zeros(1)
            low, quarter, centre, three_quarters, high = np.quantile(finite, [0, 0.25, 0.5, 0.75, 1])
            # Quartiles, since a ratio's few huge values would flatten all the rest.
            spread = (three_quarters - quarter) or np.abs(finite - centre).mean() or np.inf
            columns.append((centre, spread, min(low, 0), low, high))
        return cls(*np.array(columns).T)

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> Units:
        return cls(**{name: np.array(values, float) for name, values in plain.items()})

    def scaled(self, counts: np.ndarray) -> np.ndarray:
        """Centred and scaled. A gap counts as typical, an infinity as the training range's end, a constant as 0."""
        filled = np.select(
            [np.isnan(counts), counts == np.inf, counts == -np.inf], [self.centre, self.high, self.low], counts
        )
        return np.clip((filled - self.centre) / self.spread, -FURTHEST, FURTHEST)


def summaries(counts: np.ndarray, units: Units) -> np.ndarray:
    """(run, feature, summary). The history is there because reporters, unlike a full state, leave something unsaid."""
    values = units.scaled(counts)
    floor, high = ((edge - units.centre) / units.spread for edge in (units.floor, units.high))
    # Risk changes fastest where a population nears zero or a share nears one, which logarithms spread out.
    margin = np.where(high > floor, np.minimum(high - floor, 10) / 100, 1)
    above = np.log(np.maximum(values - floor, 0) + margin)
    below = np.log(np.maximum(high - values[:, -1], 0) + 10 * margin)

    steps = values.shape[1]
    last, recent = values[:, -1], max(0, steps - 1 - max(1, steps // 4))
    time = np.linspace(-1, 1, steps)[:, None]
    residuals = values - values.mean(axis=1, keepdims=True)
    residuals -= time * (residuals * time).sum(axis=1, keepdims=True) / (time**2).sum()
    variance = (residuals**2).mean(axis=1) + 1e-6
    columns = [
        tamed(last),
        above[:, -1],
        below,
        tamed(last - values[:, max(0, steps - 2)]),
        tamed(last - values[:, recent]),
        above[:, -1] - above[:, recent],
        tamed(values[:, 0]),
        tamed(values.mean(axis=1)),
        tamed(values.min(axis=1)),
        tamed(values.max(axis=1)),
        np.log(variance),
        (residuals[:, 1:] * residuals[:, :-1]).sum(axis=1) / steps / variance,
    ]
    return np.stack(columns, axis=2)


def tamed(values: np.ndarray) -> np.ndarray:
    """Nearly unchanged over the usual range, and logarithmic far outside it."""
    return 5 * np.arcsinh(values / 5)
