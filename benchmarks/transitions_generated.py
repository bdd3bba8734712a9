"""The transition detector on fresh generated series: false alarms, left-out families, blind spots and calibration."""

import numpy as np
import pandas as pd
from timing import print_table
from transitions_families import FAMILIES, Family, flow, records
from transitions_scores import auc, share, shown, trends

from tipwatch import abm, ews, ml
from tipwatch.ews.detrending.detrender import METHODS
from tipwatch.ml.transitions.draws import red_noise
from tipwatch.ml.transitions.network import outcomes
from tipwatch.ml.transitions.polynomials import KINDS
from tipwatch.ml.transitions.training_set import training_set

SEED = 20_270_102
COEFFICIENTS, LENGTHS = (0, 0.3, 0.6, 0.8, 0.9, 0.95), (100, 500, 1500)
RUNS = 300


def noise(rng: np.random.Generator, coefficient: float, length: int = 500, runs: int = 500) -> np.ndarray:
    return np.array([red_noise(rng, length, coefficient) for _ in range(runs)])


def stationary_noise(rng: np.random.Generator) -> None:
    cells = {(length, phi): noise(rng, phi, length) for length in LENGTHS for phi in COEFFICIENTS}
    rows = []
    for method in METHODS:
        flags = {}
        for cell, series in cells.items():
            flags[cell] = ml.transition_risk(ews.detrend(series, method=method)) > 0.5
        row = {"detrender": method}
        for length in LENGTHS:
            row[f"{length:,} points"] = share(np.array([flags[length, phi] for phi in COEFFICIENTS]))
        worst = max(flags, key=lambda cell, flags=flags: flags[cell].sum())
        rows.append(row | {"worst cell": f"{share(flags[worst])} at {worst[1]}, {worst[0]:,} points"})
    print_table("Stationary AR(1) series flagged, 500 for each coefficient and length", rows)


def hard_negatives(rng: np.random.Generator) -> None:
    time, base = np.linspace(0, 1, 500), noise(rng, 0.6)
    cases = {
        "none": base,
        "straight trend of 20 SD": base + 20 * time,
        "accelerating trend of 20 SD": base + 20 * time**4,
        "season of 12 points and 3 SD": base
        + 3 * np.sin(2 * np.pi * (np.arange(500) / 12 + rng.random((len(base), 1)))),
        "1% outliers of 10 SD": base + 10 * rng.standard_normal(base.shape) * (rng.random(base.shape) < 0.01),
        "rounded to 1 SD": np.round(base),
        "interpolated to 5 times the points": np.array([np.interp(time, time[:100] / time[99], x[:100]) for x in base]),
        "30% of the second half missing": np.where((time > 0.5) & (rng.random(base.shape) < 0.3), np.nan, base),
        "summed into a random walk": base.cumsum(axis=1),
        "5% noise on an amount that grows 2.7-fold": np.exp(time + 0.05 * base),
        "noise SD doubling, with no slowing": base * (1 + time),
    }
    rows = []
    for name, series in cases.items():
        taus = trends(pd.DataFrame(series).interpolate(axis=1).to_numpy())
        flags = {"tipwatch": ml.transition_risk(series), **taus}
        rows.append({"change to the noise": name} | {key: share(score > 0.5) for key, score in flags.items()})
    print_table("Share of 500 steady series (AR(1) at 0.6, 500 points) with a risk or tau above 0.5", rows)


def compared(tipping: np.ndarray, steady: np.ndarray, *, alternates: bool = False) -> dict[str, str]:
    series, labels = np.vstack([tipping, steady]), np.arange(len(tipping) + len(steady)) < len(tipping)
    scores = {"tipwatch": ml.transition_risk(series), **trends(series, window=0.5)}
    scores["ac1 trend"] *= -1 if alternates else 1
    flagged = scores["tipwatch"] > 0.5
    aucs = {name: shown(auc(score, labels), ".2f") for name, score in scores.items()}
    return aucs | {"caught": f"{flagged[labels].mean():.0%}", "false alarms": f"{flagged[~labels].mean():.0%}"}


def left_out_families(rng: np.random.Generator) -> None:
    for length in (150, 600):
        rows = []
        for name, family in FAMILIES.items():
            tipping = records(family, np.linspace(0, 0.9, length), runs=RUNS, rng=rng)
            steady = records(family, np.zeros(length), runs=RUNS, rng=rng)
            right = ml.transition_kind(tipping).idxmax(axis=1) == family.kind
            row = {"system": name, "kind": family.kind}
            row |= compared(tipping, steady, alternates=family.kind == "period_doubling")
            # A moving mean is evidence here but common elsewhere, so the steady runs are also given the same one.
            shifted = steady + tipping.mean(axis=0) - steady.mean(axis=0)
            risks = ml.transition_risk(np.vstack([tipping, shifted]))
            row["tipwatch, equal means"] = shown(auc(risks, np.arange(2 * RUNS) < RUNS), ".2f")
            rows.append(row | {"kind right": f"{right.mean():.0%}" if family.kind in KINDS else "–"})
        print_table(f"AUC on families left out of training: {length} points, 90% of the way", rows)


def blind_spots(rng: np.random.Generator) -> None:
    well = Family("", flow(lambda s, _: [s[0] - s[0] ** 3], noise=0.25, interval=0.5), (1.0,), 0, 0)
    runs = records(well, np.zeros(1000), runs=8000, rng=rng)
    jump = np.where((runs < 0).any(axis=1), (runs < 0).argmax(axis=1), runs.shape[1])
    jumping = np.flatnonzero((jump >= 520) & (jump < runs.shape[1]))[:RUNS]
    before_jump = np.array([runs[run, jump[run] - 520 : jump[run] - 20] for run in jumping])
    staying = runs[jump == runs.shape[1], :500]

    lake = FAMILIES["lake eutrophication"]
    # The load leaps past the fold once the record has ended, or never.
    shocked, calm = (records(lake, np.r_[np.zeros(500), [load] * 50], runs=RUNS, rng=rng) for load in (2, 0))
    invasions = abm.simulate_invasions(abm.SmallWorld(), runs=2 * RUNS, window=100, record_every=5, rng=rng)
    cooperators = invasions["counts"].values[:, :, 0]
    moving = (np.diff(cooperators) != 0).sum(axis=1) >= 10
    collapsed = invasions["collapsed"].values
    cases = {
        "a shock, one sample after the record ends": (shocked[:, :500], calm[:, :500]),
        "a jump that noise causes, 20 samples after the record ends": (before_jump, staying[:RUNS]),
        "an invasion under a fixed game, from its first 500 steps": (
            cooperators[moving & collapsed],
            cooperators[moving & ~collapsed],
        ),
    }
    print_table("AUC where nothing drifts", [{"transition": name} | compared(*pair) for name, pair in cases.items()])


def calibration() -> None:
    features, allowed = training_set(10_000, seed=SEED)
    found, coming = outcomes(features), allowed[:, -1] == 0
    risk, edges = 1 - found[:, -1], (0, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9, 1)
    bins = pd.DataFrame({"risk": risk, "coming": coming}).groupby(
        pd.cut(risk, edges, include_lowest=True), observed=False
    )
    rows = [
        {"risk": f"{low}–{high}", "series": f"{len(part):,}", "mean risk": f"{part['risk'].mean():.1%}"}
        | {"share approaching a transition": share(part["coming"])}
        for low, high, (_, part) in zip(edges, edges[1:], bins, strict=False)
    ]
    print_table("Calibration on 10,000 fresh series of the training mix", rows)
    print(f"\nAUC on the first 3,000: {shown(auc(risk[:3000], coming[:3000]))}.")
    print(f"Flagged: {share(risk[coming] > 0.5)} of approaching series, {share(risk[~coming] > 0.5)} of the others.")
    named = coming & (allowed.sum(axis=1) == 1) & (risk > 0.5)
    truth, guess = allowed[named].argmax(axis=1), found[named, :-1].argmax(axis=1)
    rows = [
        {"true kind": kind} | {name: f"{np.mean(guess[truth == row] == k):.0%}" for k, name in enumerate(KINDS)}
        for row, kind in enumerate(KINDS)
    ]
    print_table("The likeliest kind, among those flagged", rows)


if __name__ == "__main__":
    for number, evaluation in enumerate((stationary_noise, hard_negatives, left_out_families, blind_spots)):
        evaluation(np.random.default_rng([SEED, number]))
    calibration()
