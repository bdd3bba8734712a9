"""The paper's claims beside the trials' measurements."""

import numpy as np
import pandas as pd

from tipwatch.core import intervals
from tipwatch.studies.lotka_volterra.trials import (
    CASES,
    CHAOTIC_STEPS,
    CONSTANT,
    DT,
    EXACT,
    GRU,
    HDN,
    NOISY,
    PENALISED,
)

YES, NO, UNCLEAR = "reproduced", "not reproduced", "inconclusive"
AIDED = "only with our output layer"
ALONE = "network alone"


def judge(results: pd.DataFrame, exponents: pd.Series) -> pd.DataFrame:
    """A row a claim. `exponents` holds each noise-free case's largest Lyapunov exponent from its equations."""
    values = results.dropna(subset="value").set_index(["measure", "case", "network", "method", "replicate"])["value"]
    values = values.sort_index()

    def of(measure: str, case: str, network: str = HDN, method: str = ALONE) -> np.ndarray:
        return values.loc[(measure, case, network, method)].to_numpy()

    claims = []
    for case in EXACT:
        target = CASES[case].accuracy or 1
        alone, penalised = (of("accuracy", case, network).mean() for network in (HDN, PENALISED))
        aided, var = (of("accuracy", case, method=method).mean() for method in ("forecaster", "VAR"))
        measured = f"{alone:.3%} ({penalised:.3%} with its penalty); {aided:.5%} with our output layer; VAR {var:.5%}"
        claims.append((f"HDN-LV is {target:.2%} accurate on {case}", measured, _met(alone >= target, aided >= target)))
    alone, aided = (of("largest_error", "two_predators", method=method).mean() for method in (ALONE, "forecaster"))
    measured = f"{alone:.2g}; {aided:.2g} with our output layer"
    claims.append(("Its largest error on two_predators is 0.001", measured, _met(alone <= 1e-3, aided <= 1e-3)))

    for case in EXACT + NOISY:
        ratios = (1 - of("accuracy", case)) / (1 - of("accuracy", case, GRU))
        claims.append((f"HDN-LV is more accurate than GRU on {case}", *_below_one("error ratio", ratios)))
    ratios = of("seconds", "two_predators", HDN, "forecaster") / of("seconds", "two_predators", GRU, "forecaster")
    claims.append(
        ("HDN-LV trains in 0.65 of GRU's time", *_below_one("CPU time ratio, our output layer included,", ratios))
    )

    for case in EXACT:
        ratios = (1 - of("accuracy", case)) / (1 - of("accuracy", case, CONSTANT))
        claims.append((f"A decaying rate makes Adam more accurate on {case}", *_below_one("error ratio", ratios)))
        decaying, constant = (losses(results, case, network) for network in (HDN, CONSTANT))
        reached = decaying.le(constant.min())
        epochs = reached.idxmax().where(reached.any())
        claim = f"A decaying rate saves time on {case}"
        if epochs.hasnans:
            never = f"it never reached the constant rate's best loss with {epochs.isna().sum()} of {len(epochs)} seeds"
            claims.append((claim, never, NO if epochs.isna().all() else UNCLEAR))
        else:
            claims.append((claim, *_below_one("ratio of epochs to the same loss", epochs / constant.idxmin())))

    from_series = of("exponent", "predator_prey", method="truth").mean()
    measured = f"{exponents['predator_prey']:.4f} from our equations, {from_series:.3f} from their series"
    verdict = YES if abs(exponents["predator_prey"] / 0.1771 - 1) < 0.05 else NO
    claims.append(("predator_prey's largest Lyapunov exponent is 0.1771", measured, verdict))
    case = "noisy_predator_prey"
    truth = of("exponent", case, method="truth")
    own, rival, last = (abs(of("exponent", case, *who) - truth) for who in ((HDN,), (GRU,), (HDN, "last value")))
    measured, verdict = _below_one("ratio of misses", own / rival)
    measured += f"; HDN-LV misses by {own.mean():.2g}, repeating the last value by {last.mean():.2g}"
    claims.append((f"HDN-LV's predictions keep the exponent of {case} better than GRU's", measured, verdict))

    def lyapunov_times(method: str) -> float:
        return float(np.median(of("valid_time", "chaotic", method=method)) * exponents["chaotic"])

    alone, aided, linear, var = map(lyapunov_times, (ALONE, "forecaster", "linear part alone", "VAR"))
    measured = f"{alone:.1f}; {aided:.1f} with our output layer, {linear:.1f} with its linear part alone; VAR {var:.1f}"
    measured += f" (the test stops at {CHAOTIC_STEPS * DT * exponents['chaotic']:.1f})"
    claims.append(("Chaos can be forecast for 5 to 6 Lyapunov times (cited)", measured, _met(alone >= 5, aided >= 5)))
    return pd.DataFrame(claims, columns=["claim", "measured", "verdict"])


def losses(results: pd.DataFrame, case: str, network: str) -> pd.DataFrame:
    """The validation loss, with a row an epoch and a column a replicate."""
    rows = results[(results["measure"] == "val_loss") & (results["case"] == case) & (results["network"] == network)]
    return rows.astype({"method": int}).pivot(index="method", columns="replicate", values="value")


def _met(alone: bool, aided: bool) -> str:
    return YES if alone else AIDED if aided else NO


def _below_one(name: str, ratios: np.ndarray) -> tuple[str, str]:
    """The geometric mean over the seeds with its 95% interval, and whether that lies below 1."""
    logs = intervals.mean(np.log(np.asarray(ratios, float)))
    mean, low, high = np.exp([logs.value, logs.low, logs.high])
    return f"{name} {mean:.2f} ({low:.2f} to {high:.2f})", YES if high < 1 else NO if low > 1 else UNCLEAR
