"""Autoregression of a series that is measured with noise.

A plain regression takes the measurements for the state, which flattens the dynamics that it learns, and it starts
each forecast a whole error away from the truth. Here the states and the weights are estimated together, by
Gauss-Newton steps, and a forecast starts from the state of an extended Kalman filter.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import cho_factor, cho_solve, cho_solve_banded, cholesky_banded
from scipy.linalg.lapack import dtbtrs

from tipwatch.ml.forecast.methods.autoregression import regression_from
from tipwatch.ml.forecast.methods.regression import Regression
from tipwatch.ml.forecast.scaling import histories_of

# The variance of the dynamics' own noise, over that of the measurements. Lowering it by steps keeps each fit near
# the one before, where linearising holds.
NOISE_RATIOS = (30, 1, 0.1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6)
MOST_ROWS, SETTLING_ROWS, NUDGE = 2500, 200, 1e-5
# A measurement this many deviations from the filter's prediction means that the filter has lost the series.
SURPRISE = 8
# The rule errs where it has seen few rows, and its errors then lean one way. Once their fading mean is this many of its
# own deviations from 0, the filter allows for the dynamics' noise ratio to be LEANING_RATIO.
LEANING, LEANING_RATIO, FADING = 3.5, 0.1, 0.85


@dataclass(frozen=True)
class Denoised:
    """A regression between true states. `noise` is each column's measurement variance, in squared deviations."""

    model: Regression
    noise: np.ndarray
    noise_ratio: float

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> Denoised:
        return cls(regression_from(plain["model"]), np.array(plain["noise"]), plain["noise_ratio"])

    def plain(self) -> dict[str, Any]:
        return {**vars(self), "model": self.model.plain()}

    def predict(self, values: np.ndarray, first: int) -> np.ndarray:
        return self.forecast(values, np.arange(first, len(values)), 1)[:, 0]

    def forecast(self, values: np.ndarray, starts: np.ndarray, steps: int) -> np.ndarray:
        # Starts far apart need not be joined by filtering all that lies between them.
        groups = np.split(starts, 1 + np.flatnonzero(np.diff(starts) > SETTLING_ROWS))
        return self.model.paths(np.concatenate([self._filter(values, group)[0] for group in groups]), steps)

    def simulate(
        self, values: np.ndarray, steps: int, *, paths: int, unseen: int, rng: np.random.Generator
    ) -> np.ndarray:
        (history,), covariance = self._filter(values, np.array([len(values)]))
        scaling, shape = self.model.scaling, (paths, steps, values.shape[1])
        doubts = rng.multivariate_normal(np.zeros(history.size), covariance, paths, check_valid="ignore")
        histories = history + doubts.reshape(paths, *history.shape) * scaling.level_sd
        deviations = np.sqrt(self.noise) * scaling.level_sd
        shocks = rng.normal(size=shape) * deviations * np.sqrt(self.noise_ratio) / scaling.change_sd
        futures = self.model.paths(histories, steps, shocks) + rng.normal(size=shape) * deviations
        return self.model.without_lost(futures, values, rng)

    def _filter(self, values: np.ndarray, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The estimated rows before each start, and the covariance of the last of these in deviations."""
        scaling, lags, columns = self.model.scaling, self.model.features.reads, values.shape[1]
        first = max(0, starts[0] - SETTLING_ROWS - lags)
        levels, measured = scaling.levels(values[first : starts[-1]]), np.diag(self.noise)
        states, unfiltered = np.full((len(levels) + 1, lags, columns), np.nan), np.kron(np.eye(lags), measured)
        covariance, jacobian = unfiltered, np.eye(lags * columns, k=columns)
        lean, most_lean = np.zeros(columns), LEANING / np.sqrt(1 - FADING**2)
        if len(levels) >= lags:
            states[lags] = levels[:lags]
        with np.errstate(over="ignore", invalid="ignore"):
            for row in range(lags, len(levels)):
                (expected,), (jacobian[-columns:],) = _linearised(self.model, states[row][None])
                covariance = jacobian @ covariance @ jacobian.T
                ratio = max(self.noise_ratio, LEANING_RATIO * (np.abs(lean).max() > most_lean))
                covariance[-columns:, -columns:] += ratio * measured
                error, spread = levels[row] - expected, covariance[-columns:, -columns:] + measured
                if (error**2 < SURPRISE**2 * spread.diagonal()).all():
                    gain = np.linalg.solve(spread, covariance[-columns:]).T
                    states[row + 1] = np.vstack([states[row, 1:], expected]) + (gain @ error).reshape(lags, columns)
                    covariance = covariance - gain @ covariance[-columns:]
                    covariance = (covariance + covariance.T) / 2
                    lean = FADING * lean + error / np.sqrt(spread.diagonal())
                else:
                    states[row + 1], covariance = levels[row + 1 - lags : row + 1], unfiltered
        return states[starts - first] * scaling.level_sd + scaling.level_mean, covariance


class _Estimate(NamedTuple):
    """`misfit` is minus twice the log-likelihood, but for a constant."""

    misfit: float
    fitted: Denoised
    states: np.ndarray
    penalty: float


def denoise(model: Regression, values: np.ndarray, *, down_to: float = 0) -> Denoised | None:
    """Fit a regression without logs to the states behind `values`, or None if the noise is not that of measurement.

    The dynamics' own noise is lowered for as long as the likelihood rises, but not below the ratio `down_to`.
    """
    levels, lags = model.scaling.levels(values[-MOST_ROWS:]), model.features.reads
    features = model.features(histories_of(levels[:-1], lags), levels[:0])
    changes = model.scaling.changes(values[-MOST_ROWS:])[lags - 1 :]
    weights = np.linalg.solve(features.T @ features + 1e-4 * np.eye(features.shape[1]), features.T @ changes)
    noise = np.var((changes - features @ weights) * model.scaling.change_sd / model.scaling.level_sd, axis=0)
    last = _Estimate(np.inf, Denoised(replace(model, weights=weights), noise, np.inf), levels, 1e-4 / noise.mean())
    for ratio in NOISE_RATIOS:
        if ratio < down_to:
            break
        try:
            with np.errstate(over="ignore", invalid="ignore"):
                estimate = _improved(last, levels, ratio)
                if ratio < 1:
                    estimate = _improved(estimate, levels, ratio)
        except np.linalg.LinAlgError:
            break
        if not estimate.misfit < last.misfit:
            break
        last = estimate
    return last.fitted if last.fitted.noise_ratio < 1 else None


def _improved(last: _Estimate, levels: np.ndarray, ratio: float) -> _Estimate:
    """One Gauss-Newton step. Near given states, the rule's errors on the measurements have a banded covariance."""
    model, noise, states = last.fitted.model, last.fitted.noise, last.states
    lags, columns = model.features.reads, levels.shape[1]
    histories = histories_of(states[:-1], lags)
    expected, jacobians = _linearised(model, histories)
    count, width = expected.size, (lags + 1) * columns
    entries = np.concatenate([-jacobians, np.broadcast_to(np.eye(columns), (len(histories), columns, columns))], axis=2)
    places = (np.arange(count) // columns * columns)[:, None] + np.arange(width)
    constraints = sparse.csr_array((entries.ravel(), places.ravel(), width * np.arange(count + 1)))
    variances = np.tile(noise, len(levels))
    covariance = (constraints * variances) @ constraints.T
    bands = np.array([np.pad(covariance.diagonal(offset), (0, offset)) for offset in range(width)])
    bands[0] += ratio * variances[:count]
    root = cholesky_banded(bands, lower=True, check_finite=False)

    design = np.kron(
        model.features(histories, histories[:0]), np.diag(model.scaling.change_sd / model.scaling.level_sd)
    )
    targets = (states[lags:] - expected).ravel() + constraints @ (levels - states).ravel()
    targets += design @ model.weights.ravel()
    whitened = dtbtrs(root, np.column_stack([design, targets]), uplo="L")[0]
    products, size = whitened.T @ whitened, design.shape[1]
    # The floor keeps the normal equations solvable.
    penalty = max(last.penalty, 1e-14 * products.diagonal()[:size].max())
    factor = cho_factor(products[:size, :size] + penalty * np.eye(size), check_finite=False)
    weights = cho_solve(factor, products[:size, size], check_finite=False)
    errors = targets - design @ weights
    multipliers = cho_solve_banded((root, True), errors, check_finite=False)
    states = levels - (variances * (constraints.T @ multipliers)).reshape(levels.shape)

    scale = errors @ multipliers / count
    misfit = count * np.log(scale) + 2 * np.log(root[0]).sum()
    # MacKay's update of the penalty, and its like for the columns' noise.
    fitted_terms = size - penalty * np.trace(cho_solve(factor, np.eye(size), check_finite=False))
    fitted = Denoised(replace(model, weights=weights.reshape(model.weights.shape)), noise * scale, ratio)
    if ratio <= 0.1:
        fitted = replace(fitted, noise=np.mean((levels - states) ** 2, axis=0))
        fitted = replace(fitted, noise=fitted.noise * scale / np.exp(np.log(fitted.noise / noise).mean()))
    return _Estimate(misfit, fitted, states, fitted_terms / (weights @ weights))


def _linearised(model: Regression, histories: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The levels that follow histories of levels, and their derivatives (history, column, input)."""
    count, lags, columns = histories.shape
    scaling, inputs = model.scaling, lags * columns
    nudged = (histories.reshape(count, 1, inputs) + NUDGE * np.eye(inputs + 1, inputs)).reshape(-1, lags, columns)
    changes = model.features(nudged, nudged[:0]) @ model.weights * scaling.change_sd + scaling.change_mean
    following = (nudged[:, -1] + changes / scaling.level_sd).reshape(count, inputs + 1, columns)
    return following[:, -1], (following[:, :-1] - following[:, -1:]).transpose(0, 2, 1) / NUDGE
