"""Running the study and writing its report."""

import math
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from tipwatch import abm, visualization
from tipwatch.core import intervals
from tipwatch.core.seeds import Rng, child_seed, seed_from
from tipwatch.studies.changing_networks.signals import CEILING, FALSE_ALARMS, LEADS, WINDOW, alarm_rates
from tipwatch.studies.sweeping import complete_sweep

MODEL: dict[str, Any] = {
    "network": abm.RandomNetwork(100, mean_degree=4),
    "game": abm.Game.donation(b=3, c=1),
    "rule": abm.Newcomers(p=0.6, q=0.92),
    "fitness": "exponential",
    "selection": math.log(1.01),
    "shares": {"C": 1, "D": 0},
}
# A mutant takes a random strategy, so one newcomer in 1,000 differs from its role model.
MUTATION = 2e-3
QS = [0.5, 0.6, 0.7, 0.8, 0.85, 0.88, 0.9, 0.92, 0.95]
PROBED_QS = [0.85, 0.88, 0.9, 0.92, 0.94]


class Size(NamedTuple):
    generations: int  # of each of eight runs, for each q
    watched: int  # likewise, for the signals
    collapses: int
    copies: int
    probes: int


FULL, QUICK = Size(10_000, 20_000, 100, 40, 3000), Size(1000, 3000, 10, 10, 200)


def reproduce(out: str | Path, *, quick: bool = False, rng: Rng = 1, progress: bool = True) -> pd.DataFrame:
    """Run the study, write its report into `out`, and return the claims with their measurements and verdicts."""
    seed, size = seed_from(rng), QUICK if quick else FULL
    cells = Path(out) / "cells" / f"{'quick' if quick else 'full'}-seed-{seed}"
    shared: dict[str, Any] = {**MODEL, "mutation": MUTATION, "progress": progress}
    by_q = complete_sweep(
        abm.simulate_evolution,
        grid={"rule.q": QS},
        out=cells / "q",
        generations=size.generations,
        record_every=10,
        rng=child_seed(seed, 0),
        **shared,
    )
    probes = complete_sweep(
        _probe, grid={"q": PROBED_QS}, out=cells / "probes", probes=size.probes, rng=seed, progress=progress
    )
    runs = abm.simulate_evolution(generations=size.watched, rng=child_seed(seed, 1), **shared)
    rates = alarm_rates(runs, moments=size.collapses, copies=size.copies, seed=child_seed(seed, 2), progress=progress)
    claims = pd.DataFrame(
        [_cycles(runs), *_prosperity(by_q), _return_time(probes)], columns=["claim", "measured", "verdict"]
    )
    _report(claims, runs, by_q, probes, rates, seed=seed, size=size).write(out, overwrite=True)
    return claims


def _probe(q: float, probes: int, rng: int) -> xr.Dataset:
    settings: dict[str, Any] = MODEL | {"rule": abm.Newcomers(p=0.6, q=q)}
    model = abm.EvolutionModel(**settings, rng=rng)
    model.advance(10_000)
    return abm.probe(model, probes=probes, settle=30, rng=rng, progress=False)


def _verdict(holds: bool) -> str:
    return "reproduced" if holds else "not reproduced"


def _cycles(runs: xr.Dataset) -> tuple[str, str, str]:
    events, share = abm.find_collapses(runs)["event"].value_counts(), runs["shares"].sel(strategy="C")
    dense, sparse = (
        intervals.mean(runs["mean_degree"].where(spell).mean("generation").dropna("run").values)
        for spell in (share >= 0.9, share <= 0.1)
    )
    measured = (
        f"{events.get('collapse', 0)} collapses and {events.get('recovery', 0)} recoveries; the mean degree is "
        f"{dense:.2f} among cooperators and {sparse:.2f} among defectors"
    )
    claim = "Cooperators build a dense network, which defectors take over and thin out, again and again"
    return claim, measured, _verdict(events.get("recovery", 0) > runs.sizes["run"] and dense.low > sparse.high)


def _prosperity(table: pd.DataFrame) -> list[tuple[str, str, str]]:
    first, last, best = table.iloc[0], table.iloc[-1], table.loc[table["mean_payoff"].idxmax()]
    most = table.loc[table["share_C"].idxmax()]
    return [
        (
            "Cooperation falls as newcomers copy more links",
            f"its share is {most['share_C']:.2f} at q = {most['rule.q']} and {last['share_C']:.2f} at {last['rule.q']}",
            _verdict(last["share_C_high"] < most["share_C_low"]),
        ),
        (
            "Prosperity is greatest where cooperation is less than its greatest",
            f"the mean payoff rises from {first['mean_payoff']:.1f} to {best['mean_payoff']:.1f} at "
            f"q = {best['rule.q']}, where the share is {best['share_C']:.2f}",
            _verdict(best["share_C_high"] < most["share_C_low"] and best["mean_payoff_low"] > most["mean_payoff_high"]),
        ),
    ]


def _return_time(probes: pd.DataFrame) -> tuple[str, str, str]:
    safe, risky = (
        probes.loc[row] for row in (probes["collapse_probability"].idxmin(), probes["collapse_probability"].idxmax())
    )
    measured = " and ".join(
        f"{each['recovery_time']:.0f} updates ({each['recovery_time_low']:.0f} to {each['recovery_time_high']:.0f}) "
        f"at a risk of {each['collapse_probability_low']:.2%} to {each['collapse_probability_high']:.2%}"
        for each in (safe, risky)
    )
    holds = risky["recovery_time_low"] > safe["recovery_time_high"]
    return "The time to be rid of one defector rises with the risk", measured, _verdict(holds)


def _report(
    claims: pd.DataFrame,
    runs: xr.Dataset,
    by_q: pd.DataFrame,
    probes: pd.DataFrame,
    rates: pd.DataFrame,
    *,
    seed: int,
    size: Size,
) -> visualization.Report:
    report = visualization.Report("Prosperity and collapse on a changing network (Cavaliere et al. 2012, 2016)")
    report.text(
        "100 nodes play the donation game with b = 3 and c = 1, with fitness 1.01^payoff and p = 0.6. These values are "
        "from a replication, not from the papers. Ours are q = 0.92 and one mutant in 1,000 newcomers, which make "
        f"collapses common; the leaver (any old node); the probes' conditions; and the signals. The seed is {seed}."
    ).table(claims, caption="Claims, with 95% intervals.", name="claims")

    cycles = runs.isel(run=[0], generation=slice(0, 4000), strategy=[0])
    report.heading("Cycles").figure(visualization.evolution.plot_shares(cycles), caption="One run.", name="cycles")
    report.figure(visualization.changing.plot_collapse(runs), caption="The first collapse.", name="collapse")
    figure = _side_by_side(by_q, ["share_C", "mean_payoff", "mean_degree"])
    caption = f"The second half of eight runs of {size.generations:,} generations."
    report.heading("Cooperation and prosperity against q").figure(figure, caption=caption, name="q")
    report.table(by_q, caption="The same as a table.", name="q", digits=3)
    figure = _side_by_side(probes, ["collapse_probability", "recovery_time"])
    report.heading("One defector").figure(figure, caption=f"{size.probes:,} probes for each q.", name="probes")

    report.heading("Which signal warns earliest").text(
        f"Each alarm is set to sound at {FALSE_ALARMS:.0%} or fewer of cooperative moments that no collapse follows "
        f"within {max(LEADS)} generations, in other runs. Variance and autocorrelation are those of the last {WINDOW} "
        f"generations. The ceiling plays {size.copies} copies of the whole state on."
    ).figure(_plot_rates(rates), caption="Collapses with an alarm, with 95% intervals.", name="signals")
    return report.table(rates, caption="The lead 0 holds the false alarms.", name="signals", digits=2)


def _side_by_side(table: pd.DataFrame, values: list[str]) -> Figure:
    figure, axes = visualization.new_figure(1, len(values), size=(4 * len(values), 3.5))
    for axis, value in zip(axes, values, strict=True):
        visualization.sweeps.plot_sweep(table.drop(columns="settled", errors="ignore"), value=value, ax=axis)
    return figure


def _plot_rates(rates: pd.DataFrame) -> Figure:
    figure, axis = visualization.new_figure(size=(9, 4))
    for number, (name, rows) in enumerate(rates[rates["lead"] > 0].groupby("signal", sort=False)):
        errors = np.abs(rows[["rate_low", "rate_high"]].to_numpy().T - rows["rate"].to_numpy())
        look = {"color": visualization.PALETTE[number], "linestyle": "--" if name == CEILING else "-", "marker": "o"}
        axis.errorbar(rows["lead"] + 0.15 * (number - 3), rows["rate"], errors, label=name, **look)
    axis.set(xlabel="generations before the last cooperator goes", ylabel="share with an alarm", xticks=LEADS)
    axis.legend(frameon=False, loc="center left", bbox_to_anchor=(1, 0.5))
    return figure
