"""The paper's claims, each with a verdict that follows from the measurements."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from tipwatch.core.intervals import Estimate
from tipwatch.studies.public_goods.cells import ALL_PLAY_ALL, INDICATORS, TOPOLOGIES
from tipwatch.visualization.public_goods import INDICATOR_LABELS

PAPER_ACCURACY = {1: 0.987, 2: 0.889}
# What counts as a warning that has run up to 1, and as a clear trend in a typical run.
NEARLY_SURE, CLEAR_TAU = 0.95, 0.5
YES, PARTLY, NO, UNCLEAR = "reproduced", "partly reproduced", "not reproduced", "inconclusive"

Claims = Iterator[tuple[str, str, str]]


def judge(networks: pd.DataFrame, watched: pd.DataFrame, halves: pd.DataFrame) -> pd.DataFrame:
    """The table of claim, measured and verdict."""
    rows = [*on_accuracy(networks), *_unseen_runs(watched), *_networks(watched), *_periphery(halves)]
    return pd.DataFrame(rows, columns=["claim", "measured", "verdict"])


def shown(estimate: Any, spec: str) -> str:
    """A value with its interval in brackets."""
    return f"{estimate.value:{spec}} ({estimate.low:{spec}} to {estimate.high:{spec}})"


def on_accuracy(networks: pd.DataFrame) -> Claims:
    """The claims about the LSTM, judged by the one that reads round by round."""
    for number in networks.loc[networks["of"] == "lstm_steps", "number"].unique():
        claimed = PAPER_ACCURACY[number]
        at_random, by_run = (
            _find(networks, number=number, of="lstm_steps", measure=f"accuracy {split}")
            for split in ("at random", "by run")
        )
        baseline = _find(networks, number=number, of="variance", measure="accuracy by run")
        yield (
            f"The LSTM reaches {claimed:.1%} on data set {number}",
            f"{shown(at_random, '.1%')} split at random, {shown(by_run, '.1%')} by run; "
            f"variance baseline {shown(baseline, '.1%')}",
            YES if at_random.low >= claimed - 0.01 else NO if at_random.high < claimed else UNCLEAR,
        )


def _unseen_runs(watched: pd.DataFrame) -> Claims:
    everyone = watched[watched["topology"] == ALL_PLAY_ALL]
    curve = everyone[(everyone["measure"] == "curve") & (everyone["of"] == "lstm, set 1")]
    first, late = (_find(curve, round=moment) for moment in (curve["round"].min(), -101))
    yield (
        "On unseen runs its mean warning runs up to 1 before the tipping",
        f"{shown(first, '.2f')} at {-curve['round'].min():,.0f} rounds before, {shown(late, '.2f')} at 101",
        NO if late.low <= first.high else YES if late.value > NEARLY_SURE else PARTLY,
    )
    taus = {name: _find(everyone, measure="tau", of=name) for name in INDICATORS}
    rising = {name for name, tau in taus.items() if abs(tau.value) > CLEAR_TAU}
    yield (
        "Of the usual indicators, only SD and CV give a sign",
        "Mean Kendall tau: " + ", ".join(f"{INDICATOR_LABELS[name]} {tau.value:.2f}" for name, tau in taus.items()),
        YES if rising == {"sd", "cv"} else PARTLY if rising >= {"sd", "cv"} and "ac1" not in rising else NO,
    )


def _networks(watched: pd.DataFrame) -> Claims:
    leads = {name: _find(watched, topology=name, measure="lead", of="lstm, set 2") for name in TOPOLOGIES}
    everyone, *networks = leads.values()
    verdicts = {_earlier(everyone, network) for network in networks}
    yield (
        "On Goh networks the warning comes later than when all play all",
        "Median lead in rounds. " + "; ".join(f"{name}: {shown(lead, ',.0f')}" for name, lead in leads.items()),
        verdicts.pop() if len(verdicts) == 1 else PARTLY if YES in verdicts else UNCLEAR,
    )
    yield (
        "It comes slightly earlier at γ = 2 than at γ = 0.2",
        f"Median lead in rounds: {shown(networks[-1], ',.0f')} against {shown(networks[0], ',.0f')}",
        _earlier(networks[-1], networks[0]),
    )
    taus = {
        name: [_find(watched, topology=name, measure="tau", of=of).value for of in ("sd", "ac1")]
        for name in list(TOPOLOGIES)[1:]
    }
    held = [sd > CLEAR_TAU > abs(ac1) for sd, ac1 in taus.values()]
    yield (
        "On those networks SD rises clearly and AR(1) does not",
        "Mean Kendall tau of SD and AR(1). "
        + "; ".join(f"{name}: {sd:.2f} and {ac1:.2f}" for name, (sd, ac1) in taus.items()),
        YES if all(held) else PARTLY if any(held) else NO,
    )


def _periphery(halves: pd.DataFrame) -> Claims:
    advances = halves[(halves["measure"] == "periphery's advance") & (halves["of"] == "lstm")]
    for ranked, words in ((True, "with"), (False, "without")):
        rows = advances[advances["rank_isolated"] == ranked]
        earlier, later = (rows["low"] > 0).sum(), (rows["high"] < 0).sum()
        yield (
            f"The periphery warns earlier than the core ({words} isolated nodes)",
            f"Earlier in {earlier} and later in {later} of {len(rows)} settings, "
            f"by {rows['value'].min():+,.0f} to {rows['value'].max():+,.0f} rounds on average",
            YES if earlier == len(rows) else PARTLY if earlier else NO if later else UNCLEAR,
        )


def _earlier(one: Estimate, other: Estimate) -> str:
    return YES if one.low > other.high else NO if one.high < other.low else UNCLEAR


def _find(table: pd.DataFrame, **wanted: Any) -> Estimate:
    (row,) = table[(table[list(wanted)] == pd.Series(wanted)).all(axis=1)].itertuples()
    return Estimate(row.value, row.low, row.high)
