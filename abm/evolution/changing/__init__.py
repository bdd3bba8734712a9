"""Games on networks that change: newcomers replace members, or members switch partners."""

from tipwatch.abm.evolution.changing.changers import Newcomers, PartnerSwitching

__all__ = ["Newcomers", "PartnerSwitching"]
