"""A rough model of the noise, quick enough to choose the level's terms against."""

from typing import NamedTuple, Self

import numpy as np

from tipwatch.ews.recovery.scale import local_scale

MOST_LAGS, RESTORING_PASSES = 6, 2


class Noise(NamedTuple):
    """An autoregression whose shocks have a local `scale`. The first few points have no past, and get `opening`."""

    lags: np.ndarray
    scale: np.ndarray
    opening: float

    @classmethod
    def fitted(cls, residuals: np.ndarray, scale: np.ndarray, taken: int) -> Self:
        """Fit the lags with the weights of an earlier `scale`, choosing their number by BIC, and then the scale.

        A trend of `taken` terms took as many slow waves out of the noise. Their expected power is put back.
        """
        past = _lagged(residuals, scale)
        n, most = len(residuals), len(past) - 1
        seen = past @ past.T
        seen += (1e-12 * seen[0, 0] + 1e-300) * np.eye(most + 1)
        waves = np.exp(1j * np.pi / n * np.outer(np.arange(most + 1), np.arange(taken) + 0.5))
        products = seen
        for _ in range(RESTORING_PASSES):
            polynomial, power = _best_order(products, n)
            slow = power / n / np.abs(polynomial @ waves[: len(polynomial)]) ** 2
            products = seen + (waves * np.minimum(slow, seen[0, 0] / taken) @ waves.conj().T).real
        polynomial, power = _best_order(products, n)
        unscaled = cls(-polynomial[1:], np.ones(n), np.sqrt(power / products[0, 0]))
        return unscaled._replace(scale=local_scale(unscaled.whiten(residuals)))

    def whiten(self, rows: np.ndarray) -> np.ndarray:
        """The shocks that would give these rows, in units of their local size."""
        order, n = len(self.lags), rows.shape[-1]
        shocks = rows.copy()
        for lag, coefficient in enumerate(self.lags, 1):
            shocks[..., order:] -= coefficient * rows[..., order - lag : n - lag]
        shocks[..., :order] *= self.opening
        return shocks / self.scale

    def whiten_steps(self, shocks: np.ndarray) -> np.ndarray:
        """Each row's product with the whitened step that starts at each point."""
        order, weighted = len(self.lags), shocks / self.scale
        pulled = weighted.copy()
        pulled[..., :order] *= self.opening
        for lag, coefficient in enumerate(self.lags, 1):
            pulled[..., order - lag : -lag] -= coefficient * weighted[..., order:]
        return np.cumsum(pulled[..., ::-1], axis=-1)[..., ::-1]

    def step_sizes(self) -> np.ndarray:
        """The squared length of the whitened step that starts at each point after the opening."""
        order, gains = len(self.lags), (1 - np.cumsum(np.r_[0, self.lags])) ** 2
        weights = np.r_[self.scale**-2, np.zeros(order)]
        lasting = gains[-1] * np.cumsum(weights[::-1])[::-1][order:]
        return lasting + sum(gains[lag] * weights[lag : lag - order] for lag in range(order))


def unexplained(residuals: np.ndarray, scale: np.ndarray, *, drifting: bool) -> float:
    """The squared error of the best autoregression, whose first lag may be `drifting`."""
    rows = _lagged(residuals, scale)
    if drifting:
        rows = np.vstack([rows, rows[1] * np.linspace(-1, 1, rows.shape[1])])
    products = rows @ rows.T
    return float(1 / np.linalg.inv(products + (1e-12 * products[0, 0] + 1e-300) * np.eye(len(rows)))[0, 0])


def _lagged(residuals: np.ndarray, scale: np.ndarray) -> np.ndarray:
    n, most = len(residuals), min(max(len(residuals) // 40, 2), MOST_LAGS)
    return np.array([residuals[most - lag : n - lag] for lag in range(most + 1)]) / scale[most:]


def _best_order(products: np.ndarray, n: int) -> tuple[np.ndarray, float]:
    """The whitening polynomial of the best order, and the sum of squares that it leaves."""
    # Summed along its columns, the outer products of this inverse give the inverse of each leading block.
    inverse = np.linalg.inv(np.linalg.cholesky(products))
    precisions = np.cumsum(inverse[:, 0] ** 2)
    size = 2 + int(np.argmin(np.log(n) * np.arange(len(products) - 1) - n * np.log(precisions[1:])))
    return inverse[:size, 0] @ inverse[:size, :size] / precisions[size - 1], 1 / precisions[size - 1]
