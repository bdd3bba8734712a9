"""Cycles of prosperity and collapse among newcomers (Cavaliere et al. 2012 and 2016), and what warns of them."""

from tipwatch.studies.changing_networks.report import reproduce

__all__ = ["reproduce"]
