"""Integration beside SciPy and a NumPy loop, and forecasting beside calling Keras once a step."""

from functools import partial

import numpy as np
from scipy.integrate import solve_ivp
from timing import best_seconds, print_table

from tipwatch import abm, ml

SYSTEM = "one_prey_two_predators"
RATES, MATRIX = np.array([1, -3.1, -2.9]), np.array([(0, -1, -1), (10, 0, 0), (10, 0, 0)])


def with_scipy(duration: float) -> None:
    times = np.linspace(0, duration, int(10 * duration) + 1)
    solve_ivp(
        lambda _, y: RATES + MATRIX @ np.exp(y), (0, duration), np.zeros(3), "DOP853", times, rtol=1e-10, atol=1e-10
    )


def with_numpy(duration: float, step: float = 0.005) -> None:
    """Heun's scheme on the log densities, which is less accurate than ours at about the same step."""
    logs = np.zeros(3)
    for kick in np.random.default_rng(1).normal(-0.005 * step, 0.1 * step**0.5, (int(duration / step), 3)):
        slope = RATES + MATRIX @ np.exp(logs)
        logs = logs + kick + step / 2 * (slope + RATES + MATRIX @ np.exp(logs + kick + step * slope))


def step_by_step(forecaster: ml.Forecaster, steps: int) -> None:
    """The network's calls alone, without the scaling that a real loop would add."""
    window = np.zeros((1, *forecaster.network_.input_shape[1:]), "f4")
    for _ in range(steps):
        forecaster.network_.predict_on_batch(window)


def row(task: str, ours: float, rival: str = "–", theirs: float | None = None) -> dict[str, object]:
    beside = {"its seconds": "–" if theirs is None else theirs, "speed-up": "–" if theirs is None else theirs / ours}
    return {"task": task, "seconds": ours, "alternative": rival, **beside}


def main() -> None:
    rows = [row("first call", best_seconds(lambda: abm.simulate_populations(SYSTEM), repeats=1))]
    for noise, rival, other in ((0, "SciPy's DOP853", with_scipy), (0.1, "NumPy loop", with_numpy)):
        for duration in (400, 4000):
            ours = best_seconds(partial(abm.simulate_populations, SYSTEM, duration=duration, noise=noise, rng=1))
            theirs = best_seconds(partial(other, duration), repeats=1)
            rows.append(row(f"{10 * duration:,} rows, noise {noise}", ours, rival, theirs))
    print_table(f"Integrating {SYSTEM}", rows)

    line = np.arange(150) + 3 * np.random.default_rng(1).normal(size=150)
    table, default = abm.simulate_populations(SYSTEM), ml.Forecaster(rng=1, progress=False)
    forecaster = ml.Forecaster("hdn_lv", epochs=1, rng=1, progress=False)
    fits = {
        "the default on 150 rows, first call": (default, line),
        "the default on 150 rows": (default, line),
        "HDN-LV, one epoch of 100 rows, with loading TensorFlow": (forecaster, table.iloc[:100]),
        "HDN-LV, one epoch of 100 rows": (forecaster, table.iloc[:100]),
        "the default on 2,000 rows of 3 columns": (default, table.iloc[:2000]),
    }
    seconds = {task: best_seconds(partial(one.fit, data), repeats=1) for task, (one, data) in fits.items()}
    print_table("Fitting a forecaster", [{"task": task, "seconds": taken} for task, taken in seconds.items()])

    rows = []
    rows.append(row("1,000 steps, first call", best_seconds(partial(forecaster.forecast, 1000), repeats=1)))
    step_by_step(forecaster, 1)
    for steps in (1000, 10_000):
        ours, theirs = (partial(call, forecaster, steps) for call in (ml.Forecaster.forecast, step_by_step))
        rows.append(
            row(f"{steps:,} steps", best_seconds(ours), "predict_on_batch a step", best_seconds(theirs, repeats=1))
        )
    print_table("Forecasting with HDN-LV", rows)


if __name__ == "__main__":
    main()
