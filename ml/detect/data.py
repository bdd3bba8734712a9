"""The paper's two data sets."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import xarray as xr

from tipwatch import abm, ews
from tipwatch.core import checks, seeds
from tipwatch.core.errors import InputError
from tipwatch.core.progress import progress_bar
from tipwatch.ml import training
from tipwatch.ml.detect.windows import STRIDE, WINDOW, residuals_of

PAPER_WINDOWS = {1: 60_000, 2: 80_000}
PAPER_RUNS, FEWEST_WINDOWS = 1000, 200
SIZES, DEVIATIONS = (200, 500), (0.02, 0.04)
STARTS = ("cooperation", "defection")
LEADS = np.arange(100, 701, STRIDE)
CORRELATED, UNCORRELATED = 0.4, 0.1
# Over the learning rate, about twice the rounds that the slowest populations need to tip down and up again.
SLOWEST = 10_000
ROUNDS_AFTER_REVIVAL = 50


def data_set(
    number: int = 1,
    *,
    windows: int | None = None,
    learning_rate: float = 0.2,
    rng: seeds.Rng = None,
    progress: bool = True,
) -> xr.Dataset:
    """Data set 1 or 2 of Füllsack et al. (2020): labelled windows of 500 rounds, half of each class.

    The runs have 200 to 500 agents and a deviation of 0.02 or 0.04, and tip down and then up. In set 1, positive
    windows end 100 to 700 rounds before a tipping, and negative ones come from as many runs without learning, half of
    them at low cooperation. In set 2, windows from the whole of the runs are positive if their lag-1 autocorrelation
    before detrending is above 0.4, and negative if it is below 0.1. They are sampled from one every 10 rounds.

    Args:
        number: 1 or 2.
        windows: The size; by default the paper's 60,000 or 80,000, from 1,000 runs. The runs scale with it.
        learning_rate: The g of the runs that tip, from 0.02 to 0.3. The paper does not give its own.
        rng: A seed or a Generator.
        progress: Show a bar.

    Returns:
        `cooperation` and its Savitzky-Golay `residuals` (window, round). By window: `label`, the `run` it comes from,
        that run's `n` and `deviation`, its last round `end`, and `lead`, the rounds from there to the first tipping
        after its start (at most 0 if it holds the tipping, NaN if there is none). Detectors fit their own scaling.
    """
    number = checks.whole("number", number, high=2)
    windows = PAPER_WINDOWS[number] if windows is None else checks.whole("windows", windows, low=FEWEST_WINDOWS)
    checks.fits_in_memory(f"{windows:,} windows", 20_000 * windows, cure="ask for fewer")
    seed, runs = seeds.seed_from(rng), -(-PAPER_RUNS * windows // PAPER_WINDOWS[number])

    rate = checks.number("learning_rate", learning_rate, low=0.02, high=0.3)
    learning = {"learning_rate": rate, "rounds": int(SLOWEST / rate)}
    candidates = (_by_lead if number == 1 else _by_correlation)(runs, seed, learning)

    series, found = [], []
    with progress_bar("Playing", runs * (3 - number), show=progress) as advance:
        for run, (games, ends, labels) in enumerate(candidates):
            tippings = np.array([games["tipping_down"].item(), games["tipping_up"].item(), np.nan])
            lead = tippings[np.searchsorted(tippings, ends - WINDOW, side="right")] - ends
            columns = {"label": labels, "run": run, "n": games.n, "deviation": games.deviation, "end": ends}
            found.append({name: np.broadcast_to(value, ends.shape) for name, value in columns.items()} | {"lead": lead})
            series.append(games["cooperation"].values[0, : ends.max() + 1].astype(np.float32))
            advance(1)
    table = {name: np.concatenate([part[name] for part in found]) for name in found[0]}

    sampler = seeds.generator(seed, 0)
    drawn = [
        sampler.choice(np.flatnonzero(table["label"] == label), (windows + label) // 2, replace=False)
        for label in (False, True)
    ]
    chosen = sampler.permutation(np.concatenate(drawn))
    table = {name: column[chosen] for name, column in table.items()}
    shares = np.array(
        [series[run][end + 1 - WINDOW : end + 1] for run, end in zip(table["run"], table["end"], strict=True)]
    )
    blocks = {"cooperation": shares, "residuals": residuals_of(shares).astype(np.float32)}
    return xr.Dataset(
        {name: (("window", "round"), block) for name, block in blocks.items()}
        | {name: ("window", column) for name, column in table.items()},
        attrs={"data_set": number, "learning_rate": rate, "seed": seed},
    )


def split(
    data: xr.Dataset, *, by: str = "run", test: float = 0.2, rng: seeds.Rng = None
) -> tuple[xr.Dataset, xr.Dataset]:
    """Training and test windows. `by="window"` splits at random, which puts overlapping windows on both sides."""
    check_labelled(data)
    groups = data["run"].values if checks.choice("split", by, ("run", "window")) == "run" else None
    share = checks.number("test", test, low=0, high=1)
    held = training.held_out(data.sizes["window"], validation=share, groups=groups, seed=seeds.seed_from(rng))
    return data.isel(window=~held), data.isel(window=held)


def check_labelled(data: Any) -> None:
    """Refuse anything but labelled windows that know their runs."""
    if not isinstance(data, xr.Dataset) or not {"cooperation", "label", "run"} <= set(data.variables):
        raise InputError("These are not labelled windows; give a result of ml.detect.data_set.")
    if not np.isin(data["label"], (0, 1)).all():
        raise InputError("Some labels are neither true nor false; label every window 0 or 1.")


def play_varied(seed: int, run: int, **options: Any) -> xr.Dataset:
    """One run of a population whose size and deviation are drawn as the paper draws them, unless `options` set them.

    `network` is a function of the size.
    """
    chance = seeds.generator(seed, 1, run)
    drawn = {"n": int(chance.integers(*SIZES, endpoint=True)), "deviation": chance.choice(DEVIATIONS)} | options
    if "network" in drawn:
        drawn["network"] = drawn["network"](drawn["n"])
    return abm.simulate_public_goods(**drawn, runs=1, rng=chance, workers=1, progress=False)


Candidates = Iterator[tuple[xr.Dataset, np.ndarray, Any]]


def _by_lead(runs: int, seed: int, learning: dict[str, Any]) -> Candidates:
    for run in range(runs):
        games = play_varied(seed, run, **learning)
        ends = np.subtract.outer([games["tipping_down"].item(), games["tipping_up"].item()], LEADS)
        # A window must lie within its own phase of the run.
        phase_starts = np.array([[0], [games["turn"].item() + 1]])
        yield games, ends[ends + 1 - WINDOW >= phase_starts].astype(int), True
    ends = WINDOW - 1 + LEADS - LEADS[0]
    for run in range(runs, 2 * runs):
        start = STARTS[run % 2]
        yield play_varied(seed, run, learning_rate=0, start=start, rounds=ends[-1] + 1), ends, False


def _by_correlation(runs: int, seed: int, learning: dict[str, Any]) -> Candidates:
    for run in range(runs):
        games = play_varied(seed, run, **learning)
        shares = games["cooperation"].values[0, : int(games["tipping_up"].item()) + ROUNDS_AFTER_REVIVAL]
        correlation = ews.indicators(shares, indicators=["ac1"], window=WINDOW, stride=STRIDE, detrend="none")["ac1"]
        ends = len(shares) - 1 - STRIDE * np.arange(len(correlation))[::-1]
        clear = (correlation > CORRELATED) | (correlation < UNCORRELATED)
        yield games, ends[clear], correlation[clear] > CORRELATED
