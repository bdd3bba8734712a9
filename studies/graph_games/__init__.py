"""The study of Yang, Cavaliere et al. (2025), "Machine Learning for Evolutionary Graph Theory"."""

from tipwatch.studies.graph_games.measuring import FULL, QUICK, Size
from tipwatch.studies.graph_games.report import reproduce

__all__ = ["FULL", "QUICK", "Size", "reproduce"]
