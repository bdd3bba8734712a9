"""The verdict and the indicators' findings in plain words. Each sentence is built from the figures that it quotes."""

import math
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tipwatch.ews.result import Analysis

LEVEL = 0.05
KINDS = {
    "fold": "an approaching transition",
    "hopf": "the approach of a cycle (a Hopf bifurcation), since the fluctuations ring",
    "flip": "the approach of a period doubling (a flip), since the fluctuations alternate",
}


def verdict(result: Analysis) -> str:
    """Whether recovery is slowing, and how much a "no" is worth."""
    if result.shift is not None:
        return (
            f"No verdict: the series has already shifted or begun to cycle after {result.shift}, which looks like "
            'slowing by itself. To test for a warning before it, give that time or "auto" as the transition.'
        )
    recovery, p = result.recovery, p_in_words(result.slowing_p)
    if result.warning is None:
        return f"No verdict: {next(iter(result.reasons.values())) if result.tau.isna().all() else recovery.obstacle}."
    if not result.warning:
        return f"No clear warning: recovery from shocks is not measurably slowing ({p}). {_reach(result)}"
    if not recovery.p_value < LEVEL:
        return (
            f"Warning: neighbours grow more alike (Moran's I), as when recovery from shocks is slowing ({p}). "
            "That fits an approaching transition, but does not prove one."
        )
    start, end = result.recovery_rate["rate"].dropna().iloc[[0, -1]].clip(lower=0)
    unit = recovery.timeline.clock.duration_unit
    fall = f" Its rate fell from about {start:.2g} to {end:.2g} per {unit}." if start > 1.1 * end else ""
    return (
        f"Warning: recovery from shocks is slowing ({p}).{fall} That fits {KINDS[recovery.slowing.kind]}, but does not "
        "prove one."
    )


def findings(result: Analysis) -> str:
    """Which indicators stand out from their surrogates, or "" if none does."""
    moves = []
    for name in result.p_value.index[result.p_value < LEVEL]:
        seen = "rise" if result.tau[name] > 0 else "fall"
        # A trend can beat the surrogates' by being less the opposite of what is tested for.
        moves.append(f"{name} {seen}s {'more' if result.expected[name] in (seen, 'either') else 'less'}")
    if not moves:
        return ""
    said = f"Of the indicators, {' and '.join(moves)} than in steady noise."
    return said if result.warning else f"{said} A change in the noise, level or seasons can do that by itself."


def _reach(result: Analysis) -> str:
    fall = result.detectable_fall
    if math.isnan(fall):
        return f"That rests on Moran's I alone, since {result.recovery.obstacle}."
    shown = (
        "is too short to show reliably even a fall of the recovery rate to zero"
        if fall > 0.985
        else f"would show a fall of {math.ceil(100 * fall)}% in the recovery rate four times in five, but may hide less"
    )
    return f"A series like this {shown}. Some transitions come with no slowing at all."


def p_in_words(value: float) -> str:
    """The p-value, rounded down to keep 0.0496 on its side of the level."""
    return f"p = {math.floor(1000 * value) / 1000:.3f}" if value >= 0.001 else "p < 0.001"
