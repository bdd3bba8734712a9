"""A forecaster's choice of methods, in words."""

import pandas as pd

from tipwatch.ml.forecast.fitted import NETWORK
from tipwatch.ml.forecast.settings import FEWEST_FOR_NETWORK, Settings

PHRASES = {
    "last value": "the last value",
    "polynomial": "a polynomial autoregression",
    "kernel": "a kernel autoregression",
    NETWORK: "the network",
}
NETWORKS = {"hdn_lv": "HDN-LV", "gru": "GRU"}


def summary(weights: pd.DataFrame, settings: Settings) -> str:
    """What was tried, and each column's methods. Columns that have the same ones share a line."""
    if settings.architecture != "auto":
        layer = "with its output layer and a linear path solved by least squares" if settings.solve else "as trained"
        return f"The forecast is that of the {NETWORKS[settings.architecture]} network, {layer}."
    lines = [f"Backtested {_listed([PHRASES.get(name, name) for name in weights.index])}."]
    if NETWORK not in weights.index and settings.methods is None:
        lines[0] += f" Under {FEWEST_FOR_NETWORK} rows the network is left out."
    columns: dict[str, list[str]] = {}
    for column, shares in weights.items():
        used = shares[shares > 0].sort_values(ascending=False).rename(PHRASES)
        words = [f"{name} ({share:.0%})" if len(used) > 1 else name for name, share in used.items()]
        columns.setdefault(_listed(words), []).append(repr(column))
    subjects = {words: f" of {_listed(names)}" if len(columns) > 1 else "" for words, names in columns.items()}
    return "\n".join(lines + [f"The forecast{subject} uses {words}." for words, subject in subjects.items()])


def _listed(words: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))
