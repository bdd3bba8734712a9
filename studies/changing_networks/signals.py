"""Which signal warns of a collapse earliest, at a fixed rate of false alarms."""

import numpy as np
import pandas as pd
import xarray as xr

from tipwatch import abm
from tipwatch.core import intervals
from tipwatch.core.progress import progress_bar
from tipwatch.core.seeds import child_seed, generator

LEADS, WINDOW, FALSE_ALARMS = (5, 10, 20, 30), 30, 0.05
CEILING = "risk from copies (the ceiling)"


def alarm_rates(runs: xr.Dataset, *, moments: int, copies: int, seed: int, progress: bool) -> pd.DataFrame:
    """By signal and lead, the share of collapses with an alarm that many generations before the last cooperator goes.

    The lead 0 stands for moments that no collapse follows, whose rate is that of false alarms. Each half of the runs
    is judged by thresholds from the other half.
    """
    chosen = _moments(runs, moments, generator(seed))
    scores = pd.DataFrame([_signals(runs, run, generation) for run, generation, _ in chosen.values])
    scores[CEILING] = _risks(runs, chosen, copies, seed, progress)
    half, quiet = chosen["run"] % 2, chosen["lead"] == 0
    thresholds = scores[quiet].groupby(half).quantile(1 - FALSE_ALARMS, interpolation="higher")
    alarms = scores > thresholds.loc[1 - half].to_numpy()
    return pd.DataFrame(
        {"signal": name, "lead": lead, **intervals.proportion(int(column.sum()), len(column)).columns("rate")}
        for lead, rows in alarms.groupby(chosen["lead"])
        for name, column in rows.items()
    )


def _moments(runs: xr.Dataset, count: int, rng: np.random.Generator) -> pd.DataFrame:
    """Moments at each lead before `count` collapses, and twice as many from the rest of the cooperative spells."""
    events = abm.find_collapses(runs, low=0)
    began = events.groupby("run")["end"].shift(fill_value=0)
    spells = events.assign(first=began + WINDOW, last=events["end"] - max(LEADS) - 1).query("event == 'collapse'")
    spells = spells[spells["last"] >= spells["first"]]
    before = spells.sample(min(count, len(spells)), random_state=rng)
    quiet = spells.sample(2 * count, replace=True, weights=spells["last"] - spells["first"] + 1, random_state=rng)
    parts = [before.assign(generation=before["end"] - lead, lead=lead) for lead in LEADS]
    parts.append(quiet.assign(generation=rng.integers(quiet["first"], quiet["last"] + 1), lead=0))
    return pd.concat(parts)[["run", "generation", "lead"]].sort_values(["run", "generation"], ignore_index=True)


def _signals(runs: xr.Dataset, run: int, generation: int) -> dict[str, float]:
    window = run, slice(generation + 1 - WINDOW, generation + 1)
    defectors, degree = runs["shares"].values[*window, 1], runs["mean_degree"].values[window]
    return {
        "share of defectors": defectors[-1],
        "links between strategies": runs["mixed_links"].values[run, generation],
        "mean degree": degree[-1],
        "variance of the share": defectors.var(),
        "variance of the mean degree": degree.var(),
        "autocorrelation of the mean degree": np.corrcoef(degree[1:], degree[:-1])[0, 1],
    }


def _risks(runs: xr.Dataset, moments: pd.DataFrame, copies: int, seed: int, progress: bool) -> list[float]:
    risks: list[float] = []
    with progress_bar("Playing copies on", len(moments), show=progress) as advance:
        for run, rows in moments.groupby("run"):
            model = abm.EvolutionModel.replay(runs, run=run)
            for generation in rows["generation"]:
                model.advance((generation - model.generation) * len(model.strategies))
                rng = child_seed(seed, len(risks))
                risks.append(model.collapse_risk(horizon=max(LEADS), continuations=copies, rng=rng, workers=1).value)
                advance(1)
    return risks
