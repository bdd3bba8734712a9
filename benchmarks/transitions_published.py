"""The transition detector on other people's data: `python benchmarks/transitions_published.py DATA_FOLDER`.

Its bifurcations/ holds the test series of Bury et al. (2021) as <set>.csv.gz (series, label, residual), and
eval_points.csv (dataset, series, label, period, start, stop, dl_prob) with their ensemble's scores. Its series/ holds
the heart cells of Bury et al. (2023), the Younger Dryas record of Hughen et al. (2000) and the Cascade group's lakes.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from timing import print_table
from transitions_scores import auc, resampled_aucs, shown, trends

from tipwatch import ews, ml

HEART_SHARES = np.linspace(0.64, 1, 10)


def bifurcations(folder: Path) -> None:
    points, rows = pd.read_csv(folder / "eval_points.csv"), []
    for dataset, inputs in points.groupby("dataset", sort=False):
        whole = pd.read_csv(folder / f"{dataset}.csv.gz").groupby("series")["residual"]
        cuts = [whole.get_group(row.series).to_numpy()[row.start : row.stop] for row in inputs.itertuples()]
        scores = pd.DataFrame([trends(cut, detrend="none", window=0.25) for cut in cuts], inputs.index)
        scores["ac1 level"] = [pd.Series(cut).autocorr() for cut in cuts]
        scores.insert(0, "Bury et al.", inputs["dl_prob"])
        scores.insert(0, "tipwatch", ml.transition_risk(cuts))
        for period, part in inputs.groupby("period"):
            key, found = (part["label"], part["series"]), scores.loc[part.index]
            lead = resampled_aucs(found["tipwatch"], *key) - resampled_aucs(found["Bury et al."], *key)
            low, high = np.quantile(lead[1:], [0.025, 0.975])
            row = {"set": dataset, "period": period} | {name: shown(auc(found[name], *key)) for name in found}
            rows.append(row | {"tipwatch − Bury et al.": f"{lead[0]:+.3f} ({low:+.3f} to {high:+.3f})"})
    print_table("AUC on the test series of Bury et al. (2021)", rows)


def twins(folder: Path) -> None:
    """Series that share their noise are not independent, and if they are all but equal no score can part them."""
    rows = []
    for dataset in pd.read_csv(folder / "eval_points.csv")["dataset"].unique():
        table = pd.read_csv(folder / f"{dataset}.csv.gz")
        table["time"] = table.groupby("series").cumcount()
        wide = table.pivot(index="time", columns=["label", "series"], values="residual")
        closest = wide.corr().loc[0, 1].max(axis=1)
        rows.append({"set": dataset, "median": f"{closest.median():.3f}", "above 0.99": int((closest > 0.99).sum())})
    print_table("Correlation of each null series with the forced series most like it", rows)


def chick_heart(folder: Path) -> None:
    transitions = pd.read_csv(folder / "chick_heart_transitions.csv", index_col="tsid")["transition"]
    rows, raw, detrended = [], [], []
    for (kind, number), beats in pd.read_csv(folder / "chick_heart.csv").groupby(["type", "tsid"]):
        last = transitions[number] if kind == "pd" else len(beats) - 1
        intervals = beats["IBI (s)"].to_numpy()[: last + 1]
        residuals = ews.detrend(intervals, method="gaussian", bandwidth=20)
        for stop in (HEART_SHARES * last + 1e-9).astype(int) + 1:
            taus = trends(residuals[:stop], detrend="none", window=len(intervals) // 2)
            taus["ac1 trend"] *= -1  # before a period doubling it falls
            rows.append({"label": kind == "pd", "series": f"{kind}{number}", **taus})
            raw.append(intervals[:stop])
            detrended.append(residuals[:stop])
    table = pd.DataFrame(rows)
    table["tipwatch, the authors' residuals"] = ml.transition_risk(detrended)
    table["tipwatch, raw intervals"] = ml.transition_risk(raw)
    scores = [
        {"score": name, "AUC": shown(auc(table[name], table["label"], table["series"]))} for name in table.columns[2:]
    ]
    print_table("Chick heart cells, under the protocol of Bury et al. (2023)", scores)
    ends = table.groupby("series").tail(1)
    flagged, doubling = ends["tipwatch, the authors' residuals"] > 0.5, ends["label"]
    kinds = ml.transition_kind([detrended[row] for row in ends.index[doubling]]).idxmax(axis=1)
    print(
        f"\nFlagged at their end: {flagged[doubling].sum()} of {doubling.sum()} series before a period doubling and "
        f"{flagged[~doubling].sum()} of {(~doubling).sum()} without. "
        f"Kinds of the former: {kinds.value_counts().to_dict()}."
    )


def single_records(folder: Path) -> None:
    records = {"Younger Dryas, to its end": pd.read_csv(folder / "younger_dryas.csv", index_col="time")["x"]}
    lakes = pd.read_csv(folder / "lakes.csv").query("Year == 2019 and DOY <= 201").set_index("DOY")
    for lake, role in (("R", "which bloomed then"), ("L", "the control")):
        records[f"Lake {lake}, {role}: BGA_HYLB to day 201 of 2019"] = lakes.query("Lake == @lake")["BGA_HYLB"]
    rows = []
    for name, record in records.items():
        even = ews.regularize(record).data.to_numpy()
        taus = {key: f"{tau:.2f}" for key, tau in trends(even, window=0.5).items()}
        rows.append({"record": name, "points": len(even), "risk": f"{ml.transition_risk(record):.2f}", **taus})
    print_table("Single records", rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    bifurcations(data / "bifurcations")
    twins(data / "bifurcations")
    chick_heart(data / "series")
    single_records(data / "series")
