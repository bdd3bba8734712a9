"""Polynomial and kernel autoregressions, and the search for their lags, size and penalty by backtest."""

from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from tipwatch.ml.forecast.methods.bases import Basis, Multiquadric, Polynomial, basis_from, spread_out
from tipwatch.ml.forecast.methods.protocol import Entrant, Trial
from tipwatch.ml.forecast.methods.regression import MOST_RESIDUALS, Regression, features_of
from tipwatch.ml.forecast.methods.ridge import ridge
from tipwatch.ml.forecast.scaling import Scaling, histories_of

LINEAR_LAGS, KERNEL_LAGS = (1, 2, 3, 4, 6, 9, 13, 18, 25), (1, 2, 4, 8, 24)
PENALTIES = (1e-3, 1e-7, 1e-12, 1e-17, 1e-24)
MOST_ROWS, MOST_TERMS, MOST_KERNEL_INPUTS, ROWS_A_TERM = 4000, 300, 50, 5
FIRST_CENTRES, MOST_CENTRES = 80, 500
SEARCH_STARTS, ENDURANCE_STEPS, ENDURANCE_TRIES = 10, 600, 4
# Losses are logs of errors: a nonlinear rule must be this much better than a simpler one to be worth a full search.
CLEARLY = 0.1


class Candidate(NamedTuple):
    """A regression as fitted without the held-out rows, with its penalty and its loss on them."""

    loss: float
    model: Regression
    penalty: float


def linear_candidate(trial: Trial, scaling: Scaling) -> Candidate:
    """The linear autoregression whose order has the best information criterion (Hannan and Quinn's)."""
    columns, varying = trial.values.shape[1], scaling.change_sd > 0
    orders = [lags for lags in LINEAR_LAGS if lags == 1 or lags * columns <= min(MOST_TERMS, trial.split / ROWS_A_TERM)]
    histories, targets = samples(trial.values[: trial.split], scaling, orders[-1])
    newest_first = features_of(Polynomial(orders[-1], 1), scaling, histories[:, ::-1])
    places = np.arange(newest_first.shape[1])
    fits = ridge(newest_first, targets, [np.where(places <= lags * columns, 1e-20, np.inf) for lags in orders])
    misfit = np.log(np.mean((newest_first @ fits - targets) ** 2, axis=1) + 1e-18)[:, varying].sum(axis=1)
    terms = np.array(orders) * columns * varying.sum()
    criterion = len(targets) * misfit + 2 * np.log(np.log(len(targets))) * terms
    return _tried(trial, scaling, Polynomial(orders[criterion.argmin()], 1))


def first_nonlinear(trial: Trial, scalings: list[Scaling]) -> tuple[list[Candidate], list[Candidate]]:
    """A few small polynomials and kernels, enough to tell whether the series is nonlinear at all."""
    polynomials = _polynomials(trial, scalings, product((1, 2), (2, 3)))
    lags = [one for one in KERNEL_LAGS if one * trial.values.shape[1] <= min(MOST_KERNEL_INPUTS, trial.split / 20)]
    return polynomials, [_tried(trial, scalings[0], kernel(trial, one, FIRST_CENTRES, 1.0)) for one in lags]


def more_polynomials(trial: Trial, tried: list[Candidate]) -> list[Candidate]:
    """Higher degrees and more lags, in the scaling that did best so far."""
    shapes = [*product((1, 2), (4, 5, 7)), *product((3, 4), (2, 3)), (3, 5), (8, 2), (8, 3)]
    return _polynomials(trial, [best(tried).model.scaling], shapes) if tried else []


def more_kernels(trial: Trial, scalings: list[Scaling], tried: list[Candidate]) -> list[Candidate]:
    """More centres, at the two best lags so far, and then other widths and scalings for as long as they help."""

    def large(lags: int, width: float, scaling: Scaling = scalings[0]) -> Candidate:
        return _tried(trial, scaling, kernel(trial, lags, MOST_CENTRES, width))

    found = [large(one.model.features.reads, 1.0) for one in sorted(tried, key=lambda one: one.loss)[:2]]
    if not found:
        return []
    lags, width = best(found).model.features.reads, 1.0
    for factor in (0.4, 2.5):
        while 0.05 < width * factor < 7:
            found.append(large(lags, width * factor))
            if best(found) is not found[-1]:
                break
            width *= factor
        if width != 1:
            break
    return found + [large(lags, width, scaling) for scaling in scalings[1:]]


def best(candidates: list[Candidate]) -> Candidate:
    return min(candidates, key=lambda one: one.loss)


def entrant(trial: Trial, candidates: list[Candidate], prior: float) -> Entrant:
    """The best candidate that, fitted on all rows, runs long without getting lost; or else simply the best."""
    entrants = []
    for _, early, penalty in sorted(candidates, key=lambda one: one.loss)[:ENDURANCE_TRIES]:
        histories, targets = samples(trial.values, early.scaling, early.features.reads)
        features = features_of(early.features, early.scaling, histories)
        (weights,) = ridge(features, targets, [_penalties(features, penalty)])
        final = replace(early, weights=weights, residuals=held_out_errors(trial, early))
        entrants.append(Entrant(early, final, prior))
        starts = len(trial.values) - trial.held_out * np.arange(4) // 4
        if final.trusted is None or np.isfinite(final.forecast(trial.values, starts, ENDURANCE_STEPS)).all():
            return entrants[-1]
    return entrants[0]


def regression_from(plain: dict[str, Any]) -> Regression:
    arrays = {name: np.array(plain[name]) for name in ("weights", "residuals", "trusted") if plain[name] is not None}
    parts = {"features": basis_from(plain["features"]), "scaling": Scaling(*map(np.array, plain["scaling"]))}
    fields: dict[str, Any] = plain | arrays | parts
    return Regression(**fields)


def kernel(trial: Trial, lags: int, centres: int, width: float) -> Multiquadric:
    histories, _ = samples(trial.values[: trial.split], trial.scaling, lags)
    states = trial.scaling.levels(histories).reshape(len(histories), -1)
    return Multiquadric(lags, spread_out(states, min(centres, len(states) // 3)), width)


def samples(values: np.ndarray, scaling: Scaling, lags: int) -> tuple[np.ndarray, np.ndarray]:
    """Histories and the standardised changes after them, evenly thinned in a long table."""
    rows = np.unique(np.linspace(0, len(values) - lags - 1, MOST_ROWS).round().astype(int))
    stretches = histories_of(values, lags + 1)[rows]
    return stretches[:, :-1], scaling.changes(stretches[:, -2:])[:, 0]


def unsolved(trial: Trial, scaling: Scaling, basis: Basis) -> Regression:
    """A regression that lacks its weights and residuals. A curve says nothing of values far from those it has seen."""
    low, high = trial.values.min(axis=0), trial.values.max(axis=0)
    room = np.where(scaling.level_sd > 0, high - low, 1e300)
    trusted = None if basis == Polynomial(basis.reads, 1) else np.array([low - room, high + room])
    largest = float(np.abs(scaling.changes(trial.values)).max())
    return Regression(basis, scaling, np.empty(0), np.empty(0), largest, len(trial.values), trusted)


def held_out_errors(trial: Trial, model: Regression) -> np.ndarray:
    reads = model.features.reads
    rows = trial.values[-min(trial.held_out, MOST_RESIDUALS) - reads :]
    return model.scaling.changes(rows)[reads - 1 :] - model.next_changes(histories_of(rows[:-1], reads))


def _polynomials(trial: Trial, scalings: list[Scaling], shapes: Any) -> list[Candidate]:
    most = min(MOST_TERMS, trial.split / ROWS_A_TERM)
    bases = [basis for shape in shapes if (basis := Polynomial(*shape)).size(trial.values.shape[1]) <= most]
    return [_tried(trial, scaling, basis) for basis, scaling in product(bases, scalings)]


def _tried(trial: Trial, scaling: Scaling, basis: Basis) -> Candidate:
    """The basis with its best penalty."""
    histories, targets = samples(trial.values[: trial.split], scaling, basis.reads)
    features, model = features_of(basis, scaling, histories), unsolved(trial, scaling, basis)
    fits = ridge(features, targets, [_penalties(features, one) for one in PENALTIES])
    starts = trial.starts[:: max(1, len(trial.starts) // SEARCH_STARTS)]
    together = replace(model, weights=np.repeat(fits, len(starts), axis=0))
    paths = together.forecast(trial.values, np.tile(starts, len(fits)), trial.steps)
    losses = trial.loss_of(paths.reshape(len(fits), len(starts), *paths.shape[1:]), starts).mean(axis=1)
    return Candidate(losses.min(), replace(model, weights=fits[losses.argmin()]), PENALTIES[losses.argmin()])


def _penalties(features: np.ndarray, penalty: float) -> np.ndarray:
    """The constant is all but free."""
    return np.r_[1e-30, np.full(features.shape[1] - 1, penalty)]
