"""The default forecaster beside the last value and statsmodels' ETS, 1 to 20 steps ahead on ordinary series."""

import warnings
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from statsmodels import datasets
from statsmodels.datasets import elec_equip
from statsmodels.tsa.exponential_smoothing.ets import ETSModel
from timing import print_table

from tipwatch import ml

STEPS, LEVEL, LENGTHS, DRAWS, SEED = 20, 0.9, (100, 150, 300), 12, 2027
# A series, and the period that ETS is told. The forecaster has to find it.
type Case = tuple[np.ndarray, int | None]


def _season(t: np.ndarray, rng: np.random.Generator, period: int) -> np.ndarray:
    angle = 2 * np.pi * t / period
    return np.sin(angle + rng.uniform(0, 6)) + rng.uniform(0, 0.6) * np.sin(2 * angle + rng.uniform(0, 6))


KINDS: dict[str, Callable[[np.ndarray, np.random.Generator, np.ndarray], Case]] = {
    "straight trend": lambda t, rng, e: (200 + rng.uniform(-0.5, 1) * t + 4 * e, None),
    "exponential growth": lambda t, rng, e: (10 * np.exp(rng.uniform(0.003, 0.015) * t + 0.05 * e), None),
    "wandering trend": lambda t, rng, e: (100 + 0.05 * rng.normal(size=len(t)).cumsum().cumsum() + e, None),
    "random walk": lambda t, rng, e: (100 + e.cumsum(), None),
    "random walk with drift": lambda t, rng, e: (50 + (rng.uniform(0.1, 0.5) + e).cumsum(), None),
    "noisy level": lambda t, rng, e: (20 + 0.3 * rng.normal(size=len(t)).cumsum() + e, None),
    "AR(1)": lambda t, rng, e: (lfilter([1], [1, -rng.uniform(0.3, 0.9)], e) - 5, None),
    "season and trend": lambda t, rng, e: (50 + 0.1 * t + rng.uniform(2, 8) * _season(t, rng, 12) + e, 12),
    "season and walk": lambda t, rng, e: (50 + 3 * _season(t, rng, 7) + 0.5 * e.cumsum(), 7),
    "growing season": lambda t, rng, e: ((30 + 0.4 * t) * (1 + 0.2 * _season(t, rng, 12) + 0.03 * e), 12),
    "counts": lambda t, rng, e: (rng.poisson(rng.uniform(2, 30), len(t)), None),
    "rising counts": lambda t, rng, e: (rng.poisson(5 + rng.uniform(0.05, 0.4) * t), None),
}


def _recurrence(rule: Callable[[float, float, float], float], kicks: np.ndarray) -> np.ndarray:
    values = [1.0, 1.0]
    for kick in kicks:
        values.append(rule(values[-1], values[-2], kick))
    return np.array(values[2:])


# The methods were developed on other draws of the kinds above. These kinds had no part in that.
HELD_BACK: dict[str, Callable[[np.ndarray, np.random.Generator, np.ndarray], Case]] = {
    "AR(2) cycle": lambda t, rng, e: (30 + lfilter([1], [1, -1.6, 0.8], e), None),
    "double well": lambda t, rng, e: (_recurrence(lambda x, _, kick: x + 0.1 * (x - x**3) + 0.2 * kick, e), None),
    "saturating growth": lambda t, rng, e: (100 / (1 + np.exp(4 - rng.uniform(5, 10) * t / len(t))) + 2 * e, None),
    "broken trend": lambda t, rng, e: (0.3 * np.abs(t - rng.uniform(0.3, 0.7) * len(t)) + 2 * e, None),
    "heavy-tailed walk": lambda t, rng, e: (rng.standard_t(3, len(t)).cumsum(), None),
    "seasonal counts": lambda t, rng, e: (rng.poisson(8 * np.exp(0.7 * _season(t, rng, 12))), 12),
}


def invented(kind: str, *, seed: int, draws: int) -> Iterator[Case]:
    for draw in range(draws):
        rng = np.random.default_rng([seed, list(KINDS | HELD_BACK).index(kind), draw])
        rows = LENGTHS[draw % len(LENGTHS)] + STEPS
        yield (KINDS | HELD_BACK)[kind](np.arange(rows), rng, rng.normal(size=rows))


def real() -> Iterator[tuple[str, list[Case]]]:
    """Each of statsmodels' long series, cut at four places so that no two forecasts overlap."""
    macro = datasets.macrodata.load_pandas().data
    series = {
        "Nile": [(datasets.nile.load_pandas().data["volume"], None)],
        "sunspots": [(datasets.sunspots.load_pandas().data["SUNACTIVITY"], None)],
        "CO₂, monthly": [(datasets.co2.load_pandas().data["co2"].resample("MS").mean().interpolate(), 12)],
        "El Niño": [(datasets.elnino.load_pandas().data.iloc[:, 1:].to_numpy().ravel(), 12)],
        "electrical equipment": [(elec_equip.load_pandas().data.iloc[:, 0], 12)],
        "12 US macroeconomic series": [(macro[name], None) for name in macro.columns[2:]],
    }
    for name, group in series.items():
        cuts = [(np.asarray(one)[: len(one) - cut * STEPS], period) for one, period in group for cut in range(4)]
        yield name, [case for case in cuts if len(case[0]) >= 60 + STEPS]


def ets(past: np.ndarray, period: int | None) -> pd.DataFrame:
    """Of no trend, a trend and a damped one, the model with the best AICc."""
    season = {"seasonal": "add", "seasonal_periods": period} if period else {}
    trends = [{}, {"trend": "add"}, {"trend": "add", "damped_trend": True}]
    fits = [ETSModel(pd.Series(past), **trend, **season).fit(disp=False) for trend in trends]
    best = min(fits, key=lambda fit: fit.aicc)
    return best.get_prediction(len(past), len(past) + STEPS - 1).summary_frame(alpha=1 - LEVEL)


def measured(case: Case, rival: Callable[..., pd.DataFrame] = ets) -> dict[str, float]:
    past, truth = np.split(np.asarray(case[0], float), [-STEPS])
    forecaster, theirs = ml.Forecaster(rng=1, progress=False).fit(past), rival(past, case[1])
    lower, _, upper = (bound[0].to_numpy() for bound in forecaster.forecast_interval(STEPS, level=LEVEL))
    forecasts = {"ours": forecaster.forecast(STEPS)[0], "last": past[-1], "ETS": theirs["mean"]}
    return {name: np.mean(np.abs(np.asarray(path) - truth)) for name, path in forecasts.items()} | {
        "covered": np.mean((lower <= truth) & (truth <= upper)),
        "ETS covered": np.mean((theirs["pi_lower"] <= truth) & (truth <= theirs["pi_upper"])),
        "width": np.mean(upper - lower) / np.mean(theirs["pi_upper"] - theirs["pi_lower"]),
    }


def summary(name: str, results: pd.DataFrame) -> dict[str, object]:
    def geometric(ratios: pd.Series) -> float:
        return float(np.exp(np.log(ratios).mean()))

    hindsight = results["ours"] / results[["last", "ETS"]].min(axis=1)
    return {
        "series": name,
        "forecasts": len(results),
        "error ÷ last value's": geometric(results["ours"] / results["last"]),
        "÷ ETS's": geometric(results["ours"] / results["ETS"]),
        "÷ the better in hindsight": geometric(hindsight),
        "over 1.5": int((hindsight > 1.5).sum()),
        "worst": hindsight.max(),
        "ETS over 1.5": int((results["ETS"] / results["last"] > 1.5).sum()),
        "covered": f"{results['covered'].mean():.1%}",
        "ETS covered": f"{results['ETS covered'].mean():.1%}",
        "width ÷ ETS's": geometric(results["width"]),
    }


def main() -> None:
    warnings.simplefilter("ignore")
    groups = {
        title: [(kind, invented(kind, seed=SEED, draws=DRAWS)) for kind in kinds]
        for title, kinds in {"Invented": KINDS, "Held-back kinds of": HELD_BACK}.items()
    }
    for title, kinds in (groups | {"Real": list(real())}).items():
        results = {name: pd.DataFrame(map(measured, cases)) for name, cases in kinds}
        results["all"] = pd.concat(results.values())
        print_table(f"{title} series: geometric means", [summary(*item) for item in results.items()])


if __name__ == "__main__":
    main()
