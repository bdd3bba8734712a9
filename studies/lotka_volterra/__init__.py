"""Lin et al. (2022): predicting solutions of the Lotka-Volterra equation with a hybrid deep network."""

from tipwatch.studies.lotka_volterra.report import reproduce

__all__ = ["reproduce"]
