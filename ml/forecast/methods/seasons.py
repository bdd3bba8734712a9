"""Finding a series' season from its values."""

from typing import NamedTuple

import numpy as np

MOST_HARMONICS, LONGEST_PERIOD, FEWEST_CYCLES = 26, 400, 2.5
PADDING, WHOLE_PERIODS_TRIED = 64, 4


class Season(NamedTuple):
    """A period in rows, which need not be whole, and the number of harmonics that give the season its shape."""

    period: float
    harmonics: int

    def waves(self, rows: int) -> np.ndarray:
        """The cosine and sine of each harmonic in turn, with a row for each time."""
        angles = 2 * np.pi * np.outer(np.arange(rows), np.arange(1, self.harmonics + 1)) / self.period
        return np.stack([np.cos(angles), np.sin(angles)], axis=-1).reshape(rows, -1)


def find_season(series: np.ndarray) -> Season | None:
    """The season that explains most of the series for its number of terms, if any is worth those terms."""
    # A wandering level would otherwise pass for a long cycle.
    residuals = series - np.polynomial.Polynomial.fit(np.arange(len(series)), series, 1)(np.arange(len(series)))
    if np.abs(residuals).max() <= 1e-10 * np.abs(series).max():
        return None
    memory = max(0, residuals[1:] @ residuals[:-1] / (residuals @ residuals))
    whitened = residuals[1:] - memory * residuals[:-1]
    whitened -= whitened.mean()
    gain, season = max(_fitted(whitened, period) for period in _likely_periods(whitened))
    return season if gain > np.log(len(series)) else None


def _likely_periods(series: np.ndarray) -> list[float]:
    """The whole periods whose harmonics hold most power, and those of which the highest peak is a low harmonic."""
    rows = len(series)
    shares = 2 * np.abs(np.fft.rfft(series, PADDING * rows)) ** 2 / (rows * series @ series)
    longest = min(LONGEST_PERIOD, rows / FEWEST_CYCLES)
    periods, harmonics = np.arange(2, int(longest) + 1)[:, None], np.arange(1, MOST_HARMONICS + 1)
    found = shares.take((PADDING * rows * harmonics / periods).round().astype(int), mode="clip")
    gains = _gains(np.cumsum(found * (2 * harmonics <= periods), axis=1).clip(max=0.99), rows).max(axis=1)
    lowest = int(np.ceil(PADDING * rows / longest))
    peak = PADDING * rows / (lowest + shares[lowest:].argmax())
    whole = periods[np.argsort(-gains)[:WHOLE_PERIODS_TRIED], 0]
    return [*whole.tolist(), *(peak * multiple for multiple in (1, 2, 3) if peak * multiple <= longest)]


def _fitted(series: np.ndarray, period: float) -> tuple[float, Season]:
    rows = len(series)
    waves = Season(period, min(MOST_HARMONICS, int(period / 2))).waves(rows)
    explained = (series @ np.linalg.qr(waves - waves.mean(axis=0))[0]) ** 2 / (series @ series)
    gains = _gains(explained.cumsum()[1::2].clip(max=1 - 1e-9), rows)
    # A period that is not whole is one more fitted number, and calendars seldom give one.
    return gains.max() - (2 * np.log(rows) if period % 1 else 0), Season(float(period), int(gains.argmax()) + 1)


def _gains(explained: np.ndarray, rows: int) -> np.ndarray:
    """Twice the gain in log-likelihood from 1, 2, … harmonics, less Hannan and Quinn's penalty for their terms."""
    return -rows * np.log1p(-explained) - 4 * np.log(np.log(rows)) * np.arange(1, explained.shape[-1] + 1)
