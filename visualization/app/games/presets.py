"""Settings that show a classic result."""

from typing import NamedTuple

from tipwatch.visualization.app.form import Entries

OPENING = {"network": "lattice", "n": "10000", "mean_degree": "8", "game": "matrix", "matrix": "C: 1 0\nD: 1.9 0"}
OPENING |= {"r": "4", "cost": "per_group", "rule": "best", "selection": "1", "fitness": "exponential"}
OPENING |= {"p": "0.6", "q": "0.85", "update": "synchronous", "payoff": "accumulated", "self_play": "yes"}
OPENING |= {"mutation": "0", "rate": "0", "start": "random", "shares": "90 10", "rng": "1", "speed": "1"}
# What the presets start from, unless they say otherwise.
USUAL = OPENING | {"mean_degree": "4", "rule": "fermi", "update": "asynchronous", "self_play": "no", "shares": ""}


class Preset(NamedTuple):
    """A name for the menu, what to look for, and the settings."""

    label: str
    note: str
    entries: Entries


PRESETS = {
    "nowak_may": Preset(
        "Spatial chaos (Nowak and May 1992)", "Cooperators keep moving, at a share near 0.318.", OPENING
    ),
    "kaleidoscope": Preset(
        "Kaleidoscope (Nowak and May 1992)",
        "One defector in the middle grows into a pattern with the lattice's symmetry.",
        OPENING | {"n": "9801", "start": "middle"},
    ),
    "fermi": Preset(
        "Clusters under the Fermi rule",
        "Cooperators hold about 0.4 in clusters. They die out once the temptation, here 1.02, reaches 1.04.",
        USUAL | {"matrix": "C: 1 0\nD: 1.02 0", "selection": "10"},
    ),
    "santos_pacheco": Preset(
        "Hubs (Santos and Pacheco 2005)",
        "Cooperators take the hubs, and then most of the rest. On a lattice they would die out.",
        USUAL
        | {"network": "barabasi_albert", "n": "2000", "matrix": "C: 1 0\nD: 1.5 0"}
        | {"rule": "replicator", "update": "synchronous", "speed": "5"},
    ),
    "ohtsuki": Preset(
        "b/c > k (Ohtsuki and others 2006)",
        "Here b = 6, c = 1 and the degree k is 4, so cooperators spread. With b = 3 they shrink.",
        USUAL | {"matrix": "C: 5 -1\nD: 6 0", "rule": "death_birth", "selection": "0.02", "fitness": "linear"},
    ),
    "public_goods": Preset(
        "Public goods (Szolnoki and others 2009)",
        "Half cooperate at a factor of 4. Cooperators die out below 3.74, and defectors above 5.49.",
        USUAL | {"game": "public_goods", "selection": "2"},
    ),
    "rock_paper_scissors": Preset(
        "Rock, paper, scissors",
        "Each strategy chases the next, and all three last, at a third each.",
        USUAL | {"n": "40000", "matrix": "Rock: 0 -1 1\nPaper: 1 0 -1\nScissors: -1 1 0", "selection": "2"},
    ),
    "newcomers": Preset(
        "Newcomers (Cavaliere and others 2012)",
        "Cooperators build a dense network. Every thousand generations or so defectors take it, and it thins out.",
        USUAL
        | {"network": "random", "n": "100", "matrix": "C: 1 -4\nD: 5 0", "rule": "newcomers"}
        | {"selection": "0.03", "mutation": "0.001", "shares": "100 0"},
    ),
    "partner_switching": Preset(
        "Partner switching (Santos and others 2006)",
        "Agents drop their links to defectors, and cooperators win. At a switching rate of 0, cooperators die out.",
        USUAL | {"network": "random", "n": "200", "mean_degree": "8", "matrix": "C: 1 -0.5\nD: 1.5 0", "rate": "0.9"},
    ),
}
# A result is the same result under any of these.
FREE = ("rng", "speed")


def preset_of(entries: Entries, shown: list[str]) -> str:
    """The preset that the `shown` controls match, or "" if none does."""
    names = [name for name in shown if name not in FREE]
    matching = (key for key, preset in PRESETS.items() if all(entries[name] == preset.entries[name] for name in names))
    return next(matching, "")
