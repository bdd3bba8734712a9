"""The transition detector on fresh generated series: false alarms, left-out families, blind spots and calibration.

python benchmarks/transitions_generated.py [--series 20]
"""

import argparse

import ews_families
import numpy as np
import pandas as pd
from timing import print_table
from transitions_families import FAMILIES, Family, flow, records
from transitions_scores import auc, share, shown, trends

from tipwatch import ews, ml
from tipwatch.core.errors import InputError
from tipwatch.ml.transitions.polynomials import KINDS
from tipwatch.ml.transitions.training_set import NO_TRANSITION, example

SEED, LENGTH = 20_270_102, 500


def flagged_families(rng: np.random.Generator, runs: int) -> None:
    """The verdict's families, none of which the network was trained on."""
    rows = []
    for group in "STEADY", "HARMLESS", "SLOWING", "HELD_BACK_STEADY", "HELD_BACK_HARMLESS", "HELD_BACK_SLOWING":
        flags = {
            name: ml.transition_risk([make(rng, LENGTH) for _ in range(runs)]) > 0.5
            for name, make in getattr(ews_families, group).items()
        }
        ordered = sorted(flags, key=lambda name, flags=flags: flags[name].sum())
        ends = {"least": ordered[0], "most": ordered[-1]}
        rows.append(
            {"families": group.lower().replace("_", " "), "flagged": share(np.array(list(flags.values())))}
            | {end: f"{flags[name].mean():.0%}: {name}" for end, name in ends.items()}
        )
    print_table(f"Flagged among {runs} series of {LENGTH} points in each family", rows)


def compared(tipping: np.ndarray, steady: np.ndarray, *, alternates: bool = False) -> dict[str, str]:
    series, labels = np.vstack([tipping, steady]), np.arange(len(tipping) + len(steady)) < len(tipping)
    scores = {"tipwatch": ml.transition_risk(series), **trends(series, window=0.5)}
    scores["slowing test"] = -ews.analyze_many(series, surrogates=0).slowing_p.fillna(0.5).to_numpy()
    scores["ac1 trend"] *= -1 if alternates else 1
    flagged = scores["tipwatch"] > 0.5
    aucs = {name: shown(auc(score, labels), ".2f") for name, score in scores.items()}
    return aucs | {"caught": f"{flagged[labels].mean():.0%}", "false alarms": f"{flagged[~labels].mean():.0%}"}


def left_out_families(rng: np.random.Generator, runs: int) -> None:
    rows = []
    for name, family in FAMILIES.items():
        tipping = records(family, np.linspace(0, 0.9, LENGTH), runs=runs, rng=rng)
        steady = records(family, np.zeros(LENGTH), runs=runs, rng=rng)
        right = ml.transition_kind(tipping).idxmax(axis=1) == family.kind
        row = {"system": name, "kind": family.kind}
        row |= compared(tipping, steady, alternates=family.kind == "period_doubling")
        rows.append(row | {"kind right": f"{right.mean():.0%}" if family.kind in KINDS else "–"})
    print_table(f"AUC on families left out of training: {LENGTH} points, 90% of the way", rows)


def blind_spots(rng: np.random.Generator, runs: int) -> None:
    well = Family("", flow(lambda s, _: [s[0] - s[0] ** 3], noise=0.25, interval=0.5), (1.0,), 0, 0)
    paths = records(well, np.zeros(1000), runs=30 * runs, rng=rng)
    jump = np.where((paths < 0).any(axis=1), (paths < 0).argmax(axis=1), paths.shape[1])
    jumping = np.flatnonzero((jump >= 520) & (jump < paths.shape[1]))[:runs]
    before_jump = np.array([paths[run, jump[run] - 520 : jump[run] - 20] for run in jumping])
    staying = paths[jump == paths.shape[1], :500][:runs]
    print_table("AUC 20 samples before a jump that noise causes", [compared(before_jump, staying)])


def calibration(_rng: np.random.Generator, runs: int) -> None:
    scored = []
    for index in range(30 * runs):
        drawn = example(SEED, index)
        try:
            scored.append((ml.transition_risk(drawn.values), drawn.kind != NO_TRANSITION))
        except InputError:
            continue
    table = pd.DataFrame(scored, columns=["risk", "coming"])
    rows = [
        {"risk": str(span), "series": len(part), "mean risk": f"{part['risk'].mean():.1%}"}
        | {"share approaching a transition": share(part["coming"])}
        for span, part in table.groupby(pd.cut(table["risk"], (0, 0.1, 0.25, 0.5, 1)), observed=True)
    ]
    print_table(f"Calibration on {len(table):,} fresh series of the training mix", rows)
    print(f"\nAUC: {shown(auc(table['risk'], table['coming']))}.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--series", type=int, default=20)
    for number, evaluation in enumerate((flagged_families, left_out_families, blind_spots, calibration)):
        evaluation(np.random.default_rng([SEED, number]), parser.parse_args().series)
