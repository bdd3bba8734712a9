"""The paper's claims, each judged by a fixed rule from the measurements and their 95% intervals."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from tipwatch import ml
from tipwatch.core import intervals
from tipwatch.core.intervals import Estimate
from tipwatch.studies.graph_games.measuring import SETTINGS, Size, select

HOLDS, FAILS, UNCLEAR = "holds", "does not hold", "cannot tell"
# A difference in a score or a probability that is smaller than this counts as none.
NEGLIGIBLE = 0.01
WEAK, STRONG, SHORT = 0.01, 0.05, 100
LSTMS = ["seq_lstm", "cnn_seq_lstm"]

Claim = tuple[str, str, str]


def judge(scores: pd.DataFrame, outcomes: pd.DataFrame, *, size: Size) -> pd.DataFrame:
    """A row for each claim: the claim, what was measured, and the verdict."""
    rows = [*_on_accuracy(scores, size), *_on_outcomes(outcomes), *_on_each_outcome(scores, size)]
    return pd.DataFrame(rows, columns=["claim", "measured", "verdict"])


def verdict(lead: Estimate, *, negligible: float = NEGLIGIBLE) -> str:
    """Whether a difference that is claimed to be positive is so, by more than a negligible amount."""
    if lead.low > 0 and lead.value >= negligible:
        return HOLDS
    return FAILS if lead.high < negligible else UNCLEAR


def average(scores: pd.DataFrame, **wanted: Any) -> Estimate:
    """The mean over the paper's models and the chosen settings. Models share test runs; settings are independent."""
    rows = select(scores, **{"predictor": ml.classify.PAPER_MODELS} | wanted).dropna(subset="value")
    settings = rows.groupby(SETTINGS)[["value", "low", "high"]].mean()
    if settings.empty:
        return Estimate(math.nan, math.nan, math.nan)
    value = float(settings["value"].mean())
    below, above = (float(np.linalg.norm(settings[end] - settings["value"])) / len(settings) for end in ("low", "high"))
    return Estimate(value, value - below, value + above)


def difference(first: Estimate, second: Estimate) -> Estimate:
    """The first less the second, for independent estimates."""
    value = first.value - second.value
    below = math.hypot(first.value - first.low, second.high - second.value)
    return Estimate(value, value - below, value + math.hypot(first.high - first.value, second.value - second.low))


def _exceeds(claim: str, named: dict[str, Estimate], *, digits: str = ".3f", **rule: float) -> Claim:
    """The claim that the first estimate is above each of the others."""
    first, *others = named.values()
    verdicts = {verdict(difference(first, other), **rule) for other in others}
    measured = "; ".join(f"{_shown(estimate, digits)} {name}" for name, estimate in named.items())
    return claim, measured, next(found for found in (FAILS, UNCLEAR, HOLDS) if found in verdicts)


def _shown(estimate: Estimate, digits: str = ".3f") -> str:
    if math.isnan(estimate.value):
        return "undefined"
    return f"{estimate.value:{digits}} ± {(estimate.high - estimate.low) / 2:{digits.lstrip('+')}}"


def _lstms_lead(claim: str, rows: pd.DataFrame) -> Claim:
    """Models are compared within each setting, and the spread over settings takes in the luck of training."""
    accuracy = rows.pivot(index=SETTINGS, columns="predictor", values="value")
    rival = accuracy[[name for name in ml.classify.PAPER_MODELS if name not in LSTMS]].mean().idxmax()
    lead = intervals.mean((accuracy[LSTMS].mean(axis=1) - accuracy[rival]).to_numpy())
    return (
        claim,
        f"a lead of {_shown(lead, '+.3f')} over the best other, {rival}, in {len(accuracy)} settings",
        verdict(lead),
    )


def _on_accuracy(scores: pd.DataFrame, size: Size) -> Iterator[Claim]:
    weak, strong = [w for w in size.selections if w <= WEAK], [w for w in size.selections if w >= STRONG]
    short, long = [ws for ws in size.windows if ws <= SHORT], [ws for ws in size.windows if ws > SHORT]
    means = select(scores, selection=weak).groupby("predictor")["value"].mean()
    five = means[list(ml.classify.PAPER_MODELS)]
    yield (
        "Under weak selection all five models score alike, and high",
        f"{five.min():.3f} to {five.max():.3f}; always giving the commoner answer scores {means['majority']:.3f}",
        HOLDS if five.max() - five.min() < NEGLIGIBLE and five.min() > 0.8 else FAILS,
    )
    yield _lstms_lead("Under strong selection Seq-LSTM and CNN-Seq-LSTM do best", select(scores, selection=strong))
    by_window = {"at windows over 100": long, "up to 100": short}
    yield _exceeds(
        "Under strong selection a longer window is more accurate",
        {name: average(scores, selection=strong, window=windows) for name, windows in by_window.items()},
    )
    early = {w: average(scores, selection=w, window=short) for w in strong}
    near = [abs(estimate.value - 0.6) < 0.05 for estimate in early.values()]
    yield (
        "Under strong selection, accuracy is about 0.6 at windows up to 100",
        "; ".join(f"{_shown(estimate)} at w={w}" for w, estimate in early.items()),
        HOLDS if all(near) else UNCLEAR if any(near) else FAILS,
    )
    yield _exceeds(
        "Accuracy improves with stronger selection (the abstract)",
        {f"at w={w}": average(scores, selection=w) for w in (max(size.selections), min(size.selections))},
    )
    for claim, payoff, values in (
        ("A higher temptation T improves accuracy", "T", sorted(size.T, reverse=True)),
        ("A lower sucker's payoff S, which also favours defection, improves accuracy", "S", sorted(size.S)),
    ):
        found = {f"at {payoff}={v:g}": average(scores, window=size.side_windows, **{payoff: v}) for v in values}
        yield _exceeds(claim, found)
    games = select(scores, S=None, T=None, window=size.side_windows)
    yield _lstms_lead("Seq-LSTM and CNN-Seq-LSTM do best in every game", games)
    sides = {"window": size.side_windows, "selection": size.side_selections}
    yield _exceeds(
        "Accuracy is highest on scale-free networks",
        {
            name.replace("_", " "): average(scores, network=name, **sides)
            for name in ("scale_free", "random", "small_world")
        },
    )


def _on_outcomes(outcomes: pd.DataFrame) -> Iterator[Claim]:
    table = outcomes.set_index(["network", "selection"])
    weakest, strongest = outcomes["selection"].min(), outcomes["selection"].max()

    def estimate(column: str, network: str = "random", selection: float = strongest) -> Estimate:
        return Estimate(*table.loc[(network, selection), [column, f"{column}_low", f"{column}_high"]])

    rising = {f"at w={w}": estimate("collapse_probability", selection=w) for w in (strongest, weakest)}
    yield _exceeds("Stronger selection makes collapse likelier", rising)
    for outcome in ("collapse", "recovery"):
        falling = {f"at w={w}": estimate(f"{outcome}_time", selection=w) for w in (weakest, strongest)}
        yield _exceeds(f"The time to {outcome} falls as selection strengthens", falling, digits=",.0f", negligible=0)
    for claim, column, digits, negligible in (
        ("Scale-free networks collapse least often", "collapse_probability", ".3f", NEGLIGIBLE),
        ("Scale-free networks collapse soonest", "collapse_time", ",.0f", 0),
        ("Scale-free networks recover soonest", "recovery_time", ",.0f", 0),
    ):
        rival = min(("random", "small_world"), key=lambda network: estimate(column, network).value)
        found = {name.replace("_", " "): estimate(column, name) for name in (rival, "scale_free")}
        yield _exceeds(f"{claim} (at w={strongest})", found, digits=digits, negligible=negligible)


def _on_each_outcome(scores: pd.DataFrame, size: Size) -> Iterator[Claim]:
    weakest, strongest = min(size.selections), max(size.selections)
    short = [window for window in size.windows if window <= SHORT]
    early = {"selection": weakest, "window": short}
    yield _exceeds(
        "Under weak selection, short windows find recoveries but miss collapses",
        {f"recall of {name}": average(scores, metric=f"recall_{name}", **early) for name in ("recovery", "collapse")},
    )
    yield _exceeds(
        "Under weak selection, short windows give a lower precision for collapse than for recovery",
        {f"for {name}": average(scores, metric=f"precision_{name}", **early) for name in ("recovery", "collapse")},
    )
    both = ["precision_recovery", "precision_collapse"]
    yield _exceeds(
        "Under strong selection a longer window is more precise",
        {f"at {ws}": average(scores, metric=both, window=ws) for ws in (max(size.windows), min(size.windows))},
    )
    for metric, label in ("recall", "Recall"), ("f1", "F1"):
        for outcome, trend, order in ("collapse", "rises", 1), ("recovery", "falls", -1):
            ends = (strongest, weakest)[::order]
            found = {f"at w={w}": average(scores, metric=f"{metric}_{outcome}", selection=w) for w in ends}
            yield _exceeds(f"{label} of {outcome} {trend} as selection strengthens", found)
    yield _exceeds(
        "At the strongest selection, short windows recall collapse better than recovery",
        {f"for {name}": average(scores, metric=f"recall_{name}", window=short) for name in ("collapse", "recovery")},
    )
