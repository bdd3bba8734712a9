"""Early warning indicators beside ewstools: Gaussian detrending, variance, autocorrelation, skew, kurtosis and taus."""

import subprocess
import sys
import warnings
from functools import partial

import ewstools
import numpy as np
from timing import best_seconds, print_table

from tipwatch import ews

FIRST_CALL = {
    "tipwatch": "from tipwatch import ews; ews.analyze(x, surrogates=0)",
    "ewstools": "import ewstools; s = ewstools.TimeSeries(x); s.detrend(); s.compute_var(); s.compute_auto(); "
    "s.compute_skew(); s.compute_kurt(); s.compute_ktau()",
}


def with_ewstools(values: np.ndarray) -> list[float]:
    series = ewstools.TimeSeries(values)
    series.detrend("Gaussian")
    for step in (
        series.compute_var,
        series.compute_auto,
        series.compute_skew,
        series.compute_kurt,
        series.compute_ktau,
    ):
        step()
    return list(series.ktau.values())


def fits_with_ewstools(values: np.ndarray) -> None:
    series = ewstools.TimeSeries(values)
    series.detrend("Gaussian")
    series.compute_spectrum(pspec_roll_offset=80)
    series.compute_spec_type()


def verdict(values: np.ndarray) -> str:
    return ews.analyze(values).verdict


def row(task: str, theirs: float | None, ours: float) -> dict[str, object]:
    beside = {"ewstools (ms)": 1000 * theirs, "times faster": theirs / ours} if theirs else {}
    return {"task": task, "ewstools (ms)": "", "tipwatch (ms)": 1000 * ours, "times faster": "", **beside}


def fresh_process(code: str) -> None:
    subprocess.run(
        [sys.executable, "-W", "ignore", "-c", f"import numpy; x = numpy.random.rand(1000); {code}"], check=True
    )


def main() -> None:
    warnings.simplefilter("ignore")
    rng = np.random.default_rng(1)
    short, long, huge = (rng.standard_normal(n) + np.linspace(0, 3, n) for n in (1000, 10_000, 1_000_000))
    np.testing.assert_allclose(ews.analyze(short, surrogates=0).tau, with_ewstools(short), atol=1e-9)
    one_pass, long_pass = (best_seconds(partial(with_ewstools, values)) for values in (short, long))
    plain = partial(ews.analyze, surrogates=0)
    batch = rng.standard_normal((1000, 1000))
    many = partial(ews.analyze_many, batch, surrogates=0, progress=False)
    their_lowess = best_seconds(lambda: ewstools.TimeSeries(long).detrend("Lowess"), repeats=2)
    their_fits = best_seconds(partial(fits_with_ewstools, short), repeats=1)
    watch = partial(ews.monitor, window=100, progress=False)
    first = {name: best_seconds(partial(fresh_process, code), repeats=2) for name, code in FIRST_CALL.items()}
    rows = [
        row("one series of 1,000 points", one_pass, best_seconds(partial(plain, short), repeats=20)),
        row("one series of 10,000 points", long_pass, best_seconds(partial(plain, long), repeats=10)),
        row("each of 1,000 series of 1,000 points", one_pass, best_seconds(many) / len(batch)),
        row("the same on one core", one_pass, best_seconds(partial(many, workers=1)) / len(batch)),
        row("lowess alone, 10,000 points", their_lowess, best_seconds(partial(ews.detrend, long, method="lowess"))),
        row("1,000 points, with imports, in a new process", first["ewstools"], first["tipwatch"]),
        row(
            "the indicators and the verdict, 1,000 points", one_pass, best_seconds(partial(verdict, short), repeats=10)
        ),
        row("the indicators and the verdict, 10,000 points", long_pass, best_seconds(partial(verdict, long))),
        row("the indicators' p-values, 1,000 points", None, best_seconds(lambda: ews.analyze(short).p_value)),
        row(
            "the indicators' p-values, 10,000 points", None, best_seconds(lambda: ews.analyze(long).p_value, repeats=1)
        ),
        row("tipping time, 1,000 points", None, best_seconds(partial(ews.tipping_time, short))),
        row("spectrum fits in 10 windows", their_fits, best_seconds(partial(ews.spectrum_fits, short, stride=80))),
        row("monitor, 1,000 points", None, best_seconds(partial(watch, short))),
        row("monitor, 10,000 points", None, best_seconds(partial(watch, long), repeats=1)),
        row("one series of 1,000,000 points", None, best_seconds(partial(plain, huge), repeats=2)),
    ]
    print_table("Early warning indicators and their taus", rows)


if __name__ == "__main__":
    main()
