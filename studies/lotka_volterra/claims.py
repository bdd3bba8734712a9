"""The paper's claims beside the trials' measurements."""

from pathlib import Path

import numpy as np
import pandas as pd

from tipwatch.core import intervals
from tipwatch.studies.lotka_volterra.trials import CASES, CONSTANT, EXACT, GRU, HDN, NOISY

YES, NO, UNCLEAR = "reproduced", "not reproduced", "inconclusive"
AIDED = "only with our output layer"
ALONE = "network alone"
# The measurements.csv of a run at full size with seed 1.
STORED = Path(__file__).with_name("measurements.csv")


def judge(results: pd.DataFrame) -> pd.DataFrame:
    """A row a claim, with the published figure, ours without and with our output layer, and a verdict."""
    values = results.dropna(subset="value").set_index(["measure", "case", "network", "method", "replicate"])["value"]
    values = values.sort_index()

    def of(measure: str, case: str, network: str = HDN, method: str = ALONE) -> np.ndarray:
        return values.loc[(measure, case, network, method)].to_numpy()

    def exponent(case: str) -> float:
        return of("exponent", case, "none", "equations").item()

    claims = []
    for case in EXACT:
        target = CASES[case].accuracy or 1
        alone, aided = (of("accuracy", case, method=method) for method in (ALONE, "forecaster"))
        measured = f"{alone.mean():.3%} ({alone.min():.3%} to {alone.max():.3%})"
        verdict = _met(alone.mean() >= target, aided.mean() >= target)
        claims.append((f"Accuracy on {case}", f"{target:.2%}", measured, f"{aided.mean():.5%}", verdict))
    alone, aided = (of("largest_error", "two_predators", method=method).mean() for method in (ALONE, "forecaster"))
    verdict = _met(alone <= 1e-3, aided <= 1e-3)
    claims.append(("Largest error on two_predators", "0.001", f"{alone:.2g}", f"{aided:.2g}", verdict))

    def compare(claim: str, ratios: np.ndarray, published: str = "under 1") -> None:
        measured, verdict = _below_one(ratios)
        claims.append((claim, published, measured, "", verdict))

    for case in EXACT + NOISY:
        compare(f"Error ÷ GRU's on {case}", (1 - of("accuracy", case)) / (1 - of("accuracy", case, GRU)))
    seconds = (of("seconds", "two_predators", network, "forecaster") for network in (HDN, GRU))
    compare("Training time ÷ GRU's", np.divide(*seconds), "0.65")
    for case in EXACT:
        ratios = (1 - of("accuracy", case)) / (1 - of("accuracy", case, CONSTANT))
        compare(f"Error, decaying ÷ constant rate, on {case}", ratios)
        decaying, constant = (losses(results, case, network) for network in (HDN, CONSTANT))
        reached = decaying.le(constant.min())
        epochs, claim = reached.idxmax().where(reached.any()), f"Epochs to the same loss, likewise, on {case}"
        if epochs.hasnans:
            never = f"never there with {epochs.isna().sum()} of {len(epochs)} seeds"
            claims.append((claim, "under 1", never, "", NO if epochs.isna().all() else UNCLEAR))
        else:
            compare(claim, epochs / constant.idxmin())

    from_series = of("exponent", "predator_prey", method="truth").mean()
    measured = f"{exponent('predator_prey'):.4f} from the equations, {from_series:.3f} from the series"
    verdict = YES if abs(exponent("predator_prey") / 0.1771 - 1) < 0.05 else NO
    claims.append(("Lyapunov exponent of predator_prey", "0.1771", measured, "", verdict))
    case = "noisy_predator_prey"
    own, rival = (abs(of("exponent", case, network) - of("exponent", case, method="truth")) for network in (HDN, GRU))
    compare(f"Miss of the exponent ÷ GRU's on {case}", own / rival)

    alone, aided = (
        np.median(of("valid_time", "chaotic", method=one)) * exponent("chaotic") for one in (ALONE, "forecaster")
    )
    verdict = _met(alone >= 5, aided >= 5)
    claims.append(("Lyapunov times forecast in chaos", "5 to 6 (cited)", f"{alone:.1f}", f"{aided:.1f}", verdict))
    return pd.DataFrame(claims, columns=["claim", "published", "measured", "with our output layer", "verdict"])


def losses(results: pd.DataFrame, case: str, network: str) -> pd.DataFrame:
    """The validation loss, with a row an epoch and a column a replicate."""
    rows = results[(results["measure"] == "val_loss") & (results["case"] == case) & (results["network"] == network)]
    return rows.astype({"method": int}).pivot(index="method", columns="replicate", values="value")


def _met(alone: bool, aided: bool) -> str:
    return YES if alone else AIDED if aided else NO


def _below_one(ratios: np.ndarray) -> tuple[str, str]:
    """The geometric mean over the seeds with its 95% interval, and whether that lies below 1."""
    logs = intervals.mean(np.log(np.asarray(ratios, float)))
    mean, low, high = np.exp([logs.value, logs.low, logs.high])
    return f"{mean:.2f} ({low:.2f} to {high:.2f})", YES if high < 1 else NO if low > 1 else UNCLEAR
