"""The autoregressions that enter a backtest. Each costlier stage runs only if the one before it has paid."""

import numpy as np

from tipwatch.ml.forecast.methods import autoregression as ar
from tipwatch.ml.forecast.methods.bases import Basis, Polynomial
from tipwatch.ml.forecast.methods.denoising import Denoised, denoise
from tipwatch.ml.forecast.methods.protocol import Entrant, Trial
from tipwatch.ml.forecast.scaling import Scaling

# Logs of prior odds against ETS. The best of many rules looks better on the rows that chose it than it is.
LINEAR_PRIOR, NONLINEAR_PRIOR = -1.5, -4.0
FEWEST_TO_DENOISE, MOST_DENOISED_WEIGHTS, MOST_DENOISED_CENTRES = 200, 400, 120
# Errors under this many deviations are those of the rule, not of measurement.
LEAST_NOISE = 1e-4


def autoregression_entrants(trial: Trial, *, polynomial: bool, kernel: bool, rival: float) -> dict[str, Entrant]:
    """The best polynomial and kernel autoregression, as far as they are asked for. `rival` is the loss to beat."""
    values, scaling = trial.values, trial.scaling
    plain = Scaling.learn(values, floored=scaling.floored, upper=scaling.upper)
    scalings = [plain, scaling] if scaling.logged.any() else [plain]
    linear = ar.best([ar.linear_candidate(trial, one) for one in scalings])
    polynomials, kernels = ar.first_nonlinear(trial, scalings)
    bar = linear.loss - ar.CLEARLY
    promising = any(one.loss < min(bar, rival + 3 * ar.CLEARLY) for one in polynomials + kernels)
    denoised = {}
    # A linear rule with many lags predicts a smooth flow well, however nonlinear the flow is.
    if promising or linear.loss < rival - 1:
        noisy = ar.held_out_errors(trial, ar.best([linear, *polynomials, *kernels]).model).std(axis=0) * plain.change_sd
        if trial.split >= FEWEST_TO_DENOISE and (noisy > LEAST_NOISE * plain.level_sd).all() and plain.change_sd.all():
            denoised = _denoised(trial, plain, kernel=kernel)
        polynomials += ar.more_polynomials(trial, polynomials) if polynomial else []
        kernels += ar.more_kernels(trial, scalings, kernels) if kernel else []
    entrants = {}
    if polynomial:
        curved = [one for one in polynomials if one.loss < bar]
        entrants["polynomial"] = ar.entrant(trial, curved or [linear], NONLINEAR_PRIOR if curved else LINEAR_PRIOR)
    if kernel and kernels:
        entrants["kernel"] = ar.entrant(trial, kernels, NONLINEAR_PRIOR)
    for name, entrant in entrants.items():
        if name in denoised and trial.loss(early := denoised[name]).mean() < trial.loss(entrant.early).mean():
            final = denoise(early.model, values, down_to=early.noise_ratio)
            entrants[name] = Entrant(early, final or early, NONLINEAR_PRIOR)
    return entrants


def _denoised(trial: Trial, scaling: Scaling, *, kernel: bool) -> dict[str, Denoised]:
    """The best of each kind with the fewest lags that can hold a state, if the noise is that of measurement."""
    columns, losses = trial.values.shape[1], {}

    def best(bases: list[Basis]) -> Denoised | None:
        """Of bases in order of size, which are tried until one fits, and then while each is clearly better."""
        found, lowest = None, np.inf
        for basis in bases:
            if basis.size(columns) * columns > min(MOST_DENOISED_WEIGHTS, trial.split * columns / ar.ROWS_A_TERM):
                break
            fitted = denoise(ar.unsolved(trial, scaling, basis), trial.values[: trial.split])
            loss = np.inf if fitted is None else trial.loss(fitted).mean()
            if found and loss >= lowest - ar.CLEARLY / 5:
                break
            found, lowest = fitted, loss
        if found:
            losses[id(found)] = lowest
        return found

    options = {1: (1, 2, 3, 4), 2: (1, 2)}.get(columns, (1,))
    polynomials = [one for lags in options if (one := best([Polynomial(lags, degree) for degree in (2, 3, 5)]))]
    if not polynomials:
        return {}
    found = {"polynomial": min(polynomials, key=lambda one: losses[id(one)])}
    lags = found["polynomial"].model.features.reads
    centres = min(MOST_DENOISED_CENTRES, int(min(MOST_DENOISED_WEIGHTS / columns, trial.split / ar.ROWS_A_TERM)))
    if kernel and (smooth := best([ar.kernel(trial, lags, centres - 1 - lags * columns, one) for one in (1.0, 0.4)])):
        found["kernel"] = smooth
    return found
