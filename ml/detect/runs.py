"""Whole unseen runs, for watching a detector at work."""

from typing import Any

import numpy as np
import xarray as xr

from tipwatch.core import checks, seeds
from tipwatch.core.errors import InputError
from tipwatch.ml.detect.data import STARTS, play_varied
from tipwatch.ml.detect.windows import WINDOW

SERIES = ("cooperation", "core", "periphery")


def tipping_runs(
    runs: int = 100, *, rounds: int = 3000, limit: int = 50_000, rng: seeds.Rng = None, **options: Any
) -> xr.Dataset:
    """The last `rounds` rounds before the tipping of runs that go alternately down and up.

    Sizes and deviations vary as in `data_set`. `options` go to `simulate_public_goods`, but `network` is a function of
    the size, such as `abm.Goh`. The rounds are numbered up to −1, and are NaN before a run began. Every run must tip
    within `limit` rounds.
    """
    rounds, seed = checks.whole("rounds", rounds, low=WINDOW), seeds.seed_from(rng)
    cut = []
    for run in range(checks.whole("runs", runs)):
        games = play_varied(seed, run, **{"start": STARTS[run % 2], "revival": False, "rounds": limit} | options)
        if not games["tipped"].item():
            raise InputError(f"Run {run} did not tip within {limit:,} rounds; raise limit or the learning rate.")
        tipping = int(games["tipping"].item())
        before = {name: games[name].values[0, max(0, tipping - rounds) : tipping] for name in SERIES if name in games}
        padding = max(0, rounds - tipping), 0
        cut.append({name: np.pad(shares, padding, constant_values=np.nan) for name, shares in before.items()})
    return _stacked(cut, np.arange(-rounds, 0))


def steady_runs(runs: int = 100, *, rounds: int = 3000, rng: seeds.Rng = None, **options: Any) -> xr.Dataset:
    """Runs like those of `tipping_runs`, but without learning, so that any alarm in them is false."""
    rounds, seed = checks.whole("rounds", rounds, low=WINDOW), seeds.seed_from(rng)
    played = (
        play_varied(seed, run, **{"start": STARTS[run % 2], "learning_rate": 0, "rounds": rounds} | options)
        for run in range(checks.whole("runs", runs))
    )
    series = [{name: games[name].values[0] for name in SERIES if name in games} for games in played]
    return _stacked(series, np.arange(rounds))


def _stacked(runs: list[dict[str, np.ndarray]], rounds: np.ndarray) -> xr.Dataset:
    series = {name: (("run", "round"), np.array([run[name] for run in runs])) for name in runs[0]}
    return xr.Dataset(series, coords={"run": np.arange(len(runs)), "round": rounds})
