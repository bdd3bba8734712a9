"""The named systems and a user's own, all written as one family of equations:

    x_i' = x_i (r_i + m_i Σ_j a_ij x_j),   m_i = x_i / (n_i + x_i), or 1 where n_i = 0.

m_i is the chance of finding a mate, which makes the breeding of predator_prey's predator nonlinear.
"""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from tipwatch.core import checks
from tipwatch.core.errors import InputError

MOST_SPECIES = 1000


class Community(NamedTuple):
    """One system at one moment."""

    names: Sequence[str]
    start: Any
    rates: Any
    interactions: Any
    half_mating: Any = 0.0


class Equations(NamedTuple):
    """What the kernel integrates. The first axis of a coefficient holds its terms in 1, t and t²."""

    rates: np.ndarray
    interactions: np.ndarray
    half_mating: np.ndarray
    noise: np.ndarray


def predator_prey(gamma: float = 0.5, n: float = 0.5, epsilon: float = 0.11) -> Community:
    """u' = u(1 − v − εu), v' = γv(uv/(n + v) − 1)."""
    gamma, n, epsilon = _not_negative(gamma=gamma, n=n, epsilon=epsilon)
    return Community(("prey", "predator"), (1, 1), (1, -gamma), ((-epsilon, -1), (gamma, 0)), (0, n))


def one_prey_two_predators(
    gamma1: float = 10, gamma2: float = 10, alpha: float = 0.31, beta: float = 0.29
) -> Community:
    """u' = u(1 − v1 − v2), v1' = −γ1 v1(α − u), v2' = −γ2 v2(β − u)."""
    gamma1, gamma2, alpha, beta = _not_negative(gamma1=gamma1, gamma2=gamma2, alpha=alpha, beta=beta)
    interactions = ((0, -1, -1), (gamma1, 0, 0), (gamma2, 0, 0))
    return Community(("prey", "predator1", "predator2"), (1, 1, 1), (1, -gamma1 * alpha, -gamma2 * beta), interactions)


def chaotic_competition(coupling: float = 1.0) -> Community:
    """x_i' = r_i x_i(1 − Σ c_ij x_j) of Vano et al. (2006). `coupling` scales the competition between species."""
    rates = np.array([1, 0.72, 1.53, 1.27])
    between = np.array([(0, 1.09, 1.52, 0), (0, 0, 0.44, 1.36), (2.33, 0, 0, 0.47), (1.21, 0.51, 0.35, 0)])
    competition = np.eye(4) + checks.number("coupling", coupling, low=0) * between
    return Community(("x1", "x2", "x3", "x4"), (0.3, 0.4, 0.1, 0.3), rates, -rates[:, None] * competition)


def custom(rates: Any = None, interactions: Any = None, names: Sequence[str] | None = None) -> Community:
    """x_i' = x_i(r_i + Σ a_ij x_j): a_ij is the effect of species j on species i, negative where it harms."""
    if rates is None or interactions is None:
        raise InputError(f"Name a system ({', '.join(list(SYSTEMS)[:-1])}), or give both rates and interactions.")
    species = checks.whole("The number of rates", np.size(_numbers("rates", rates)), high=MOST_SPECIES)
    labels = getattr(interactions, "columns", getattr(rates, "keys", lambda: None)())
    if names is None:
        names = [f"x{i + 1}" for i in range(species)] if labels is None else list(labels)
    if isinstance(names, str) or not len(names) == len(set(map(str, names))) == species:
        raise InputError(f"names is {names!r}; give {species} different names, one for each rate.")
    # Names that are the labels in another order must not rename the species.
    order = list(names if labels is None or set(names) == set(labels) else labels)
    if hasattr(interactions, "columns"):
        if set(interactions.index) != set(order):
            raise InputError("The rows and columns of interactions carry different labels; label both by species.")
        interactions = interactions.loc[order, order]
    matrix = _numbers("interactions", interactions)
    if matrix.shape != (species, species):
        raise InputError(f"interactions has shape {matrix.shape}; {species} rates need a {species} × {species} matrix.")
    return Community([str(name) for name in names], 1.0, per_species("rates", rates, order), matrix)


SYSTEMS: dict[str, Callable[..., Community]] = {
    build.__name__: build for build in (predator_prey, one_prey_two_predators, chaotic_competition, custom)
}


def set_up(
    system: str,
    parameters: Mapping[str, Any],
    *,
    start: Any,
    noise: Any,
    drift: Mapping[str, Any] | None = None,
    duration: float = 1.0,
) -> tuple[list[str], np.ndarray, Equations]:
    """The species' names, their starting densities and the equations, from a user's arguments."""
    build = SYSTEMS[checks.choice("system", system, SYSTEMS)]
    drift = drift or {}
    if not isinstance(drift, Mapping):
        raise InputError(f"drift is {drift!r}; give a dict such as {{'epsilon': (0.2, 0.11)}}.")
    for name in (*parameters, *drift):
        checks.choice(f"parameter of {system}", name, inspect.signature(build).parameters)
    ramps = {name: _ramp(name, ends, parameters) for name, ends in drift.items()}
    first, middle, last = (
        build(**parameters, **{name: (1 - share) * ends[0] + share * ends[1] for name, ends in ramps.items()})
        for share in (0, 0.5, 1)
    )
    names = list(first.names)

    def polynomial(field: str, shape: tuple[int, ...]) -> np.ndarray:
        # A coefficient is a product of at most two parameters, so the parabola through three moments is exact.
        a, b, c = (np.broadcast_to(getattr(moment, field), shape).astype(float) for moment in (first, middle, last))
        return np.stack([a, (4 * (b - a) - (c - a)) / duration, (2 * (c - a) - 4 * (b - a)) / duration**2])

    size = len(names)
    densities = per_species("start", first.start if start is None else start, names, low=0)
    equations = Equations(
        polynomial("rates", (size,)),
        polynomial("interactions", (size, size)),
        polynomial("half_mating", (size,)),
        per_species("noise", noise, names, low=0),
    )
    return names, densities, equations


def per_species(name: str, value: Any, names: Sequence[str], *, low: float = -np.inf) -> np.ndarray:
    """A number for each species, from one for all, a sequence in their order, or a dict or Series keyed by name."""
    if hasattr(value, "keys"):
        if set(value.keys()) != set(names):
            raise InputError(f"{name} is keyed by {list(value.keys())}; the species are {list(names)}.")
        value = [value[species] for species in names]
    values = _numbers(name, value)
    if values.shape not in ((), (len(names),)):
        raise InputError(f"{name} has shape {values.shape}; give one number, or one for each of {len(names)} species.")
    if (values < low).any():
        raise InputError(f"{name} holds {values.min()}; give values of at least {low}.")
    return np.broadcast_to(values, len(names)).copy()


def _numbers(name: str, value: Any) -> np.ndarray:
    try:
        values = np.array(list(value.values()) if isinstance(value, Mapping) else value, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} is not a number or a rectangular array of numbers; give one.") from error
    if not np.isfinite(values).all():
        raise InputError(f"{name} holds a missing or infinite value; give finite numbers.")
    return values


def _ramp(name: str, ends: Any, parameters: Mapping[str, Any]) -> Any:
    if name in parameters:
        raise InputError(f"{name} is both fixed and drifting; give it in one place.")
    values = _numbers(f"The drift of {name}", ends)
    if values.shape[:1] != (2,):
        raise InputError(f"The drift of {name} is {ends!r}; give its first and last value as a pair.")
    # Labelled ends stay labelled, so that species are matched by name.
    return tuple(ends) if all(hasattr(end, "loc") for end in ends) else values


def _not_negative(**parameters: Any) -> list[float]:
    return [checks.number(name, value, low=0) for name, value in parameters.items()]
