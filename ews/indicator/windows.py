"""What an indicator is, and the windows that it is computed in."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from tipwatch.ews.indicator import rolling

RISES, FALLS, EITHER = 1, -1, 0


@dataclass
class Windows:
    """A batch of series, raw and detrended, with time on the last axis, and the windows that slide along them."""

    raw: np.ndarray
    residuals: np.ndarray
    size: int
    stride: int
    expanding: bool
    _moments: np.ndarray | None = field(default=None, init=False)

    @property
    def kept(self) -> slice:
        """Every `stride`-th window. The last is always among them."""
        return slice((self.raw.shape[-1] - self.size) % self.stride, None, self.stride)

    def slices(self) -> list[slice]:
        """The points of each kept window."""
        starts = range(self.raw.shape[-1] - self.size + 1)[self.kept]
        return [slice(0 if self.expanding else start, start + self.size) for start in starts]

    def moment(self, which: int) -> np.ndarray:
        """The residuals' mean (0), variance (1), skew (2) or kurtosis (3)."""
        if self._moments is None:
            self._moments = rolling.moments(self.residuals, self.size, self.expanding)
        return self._moments[which][:, self.kept]

    def constant(self) -> np.ndarray | None:
        """Which windows hold one raw value throughout, or None if no value repeats."""
        moved = np.diff(self.raw) != 0
        if moved.all():
            return None
        moves = np.cumsum(np.insert(moved, 0, False, axis=-1), axis=-1)
        before = 0 if self.expanding else moves[..., : moves.shape[-1] - self.size + 1]
        return (moves[..., self.size - 1 :] == before)[..., self.kept]


@dataclass(frozen=True)
class Indicator:
    """`compute` gives (series, window) values. `when_constant` replaces them where the raw data never move."""

    compute: Callable[[Windows], np.ndarray]
    direction: int = RISES
    unitless: bool = True
    when_constant: float | None = np.nan
    least_window: int = 4
    signed_by_mean: bool = False

    def direction_in(self, values: np.ndarray) -> int:
        """Which way it moves in this series. An indicator with the sign of a negative mean grows by falling."""
        return -self.direction if self.signed_by_mean and values.mean() < 0 else self.direction
