"""Lotka-Volterra systems: simulation with or without noise, and Lyapunov exponents."""

from tipwatch.abm.populations.divergence import Divergence, series_lyapunov_exponent
from tipwatch.abm.populations.lyapunov import lyapunov_exponents
from tipwatch.abm.populations.simulate import ideal_predictions, simulate_populations
from tipwatch.abm.populations.systems import SYSTEMS
from tipwatch.abm.populations.tables import as_table, following_times, steps_from

__all__ = [
    "SYSTEMS",
    "Divergence",
    "as_table",
    "following_times",
    "ideal_predictions",
    "lyapunov_exponents",
    "series_lyapunov_exponent",
    "simulate_populations",
    "steps_from",
]
