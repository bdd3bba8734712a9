"""The forecaster that users see."""

import warnings
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from tipwatch.abm.populations import as_table
from tipwatch.core import checks
from tipwatch.core.errors import InputError
from tipwatch.core.seeds import Rng, generator, seed_from
from tipwatch.core.series.spacing import following_times
from tipwatch.ml import saving
from tipwatch.ml.estimator import Estimator
from tipwatch.ml.forecast import fitting, intervals, scores, wording
from tipwatch.ml.forecast.fitted import NETWORK, Fitted, from_format_1
from tipwatch.ml.forecast.intervals import Interval
from tipwatch.ml.forecast.methods.protocol import Method
from tipwatch.ml.forecast.methods.shocks import look_like_noise
from tipwatch.ml.forecast.scaling import inverse
from tipwatch.ml.forecast.settings import Settings
from tipwatch.ml.forecast.tables import check_not_negative, matched, unseen_end, with_earlier_rows, with_history

MOST_STEPS = 1_000_000


class SystematicErrorsWarning(UserWarning):
    """A forecaster's errors are not noise, so an interval that is drawn from them may be too narrow."""


class Forecaster(Estimator):
    """Forecasts a table of numbers at even times, by whatever wins a backtest or by a network of Lin et al. (2022).

    By default the table's end is held out and forecast by each of `methods`. Each column then gets the winner, or a
    blend of those that the backtest cannot tell apart, fitted on all rows. `summary()` says which. ETS
    finds its own season. The autoregressions see through measurement noise with a Kalman filter, where that wins.

    Adam trains a network to predict the next change from the last `window` rows. Its output layer is then solved by
    least squares, together with a linear path from the window. The `part` argument of the methods picks "combined"
    (the whole forecaster), "network" (as Adam left it) or "linear" (the linear path without the network). The
    closed loop gets an output layer of its own, so a forecast's first row can differ slightly from `predict`'s.

    A saved forecaster includes up to 1,200 of the training table's last rows.

    Args:
        architecture: "auto", or a network with no other method beside it: "hdn_lv" (convolution, attention, dense
            layers, then a GRU) or "gru".
        methods: What "auto" backtests, of "last_value", "ets", "polynomial", "kernel" and "network" (HDN-LV). By
            default all, but the network only from 500 rows on or if `epochs` is given.
        window: Rows that the network reads.
        depth: HDN-LV's dense layers.
        width: Units in each dense layer and in the GRU.
        input_scale: Multiplies the network's standardised input, and divides its output. A small one, such as 0.1,
            starts the network nearly linear, which helps it beyond the values that it was trained on.
        l2: The penalty on the squared weights, beside a mean squared error of standardised changes.
        optimizer: "adam", or "adam_decay", whose rate falls along a cosine to a thousandth.
        learning_rate: Adam's first rate.
        epochs: Passes over the table; the best on the held-out rows is kept. By default 100, or fewer on a long table.
        validation: The share of the table that is held out, and at least 20 rows. By default a fifth, and for "auto"
            up to two fifths of a short table.
        solve: Solve the output layer and the linear path. False leaves the paper's method alone.
        densities: True keeps the columns that are never negative in training at 0 or above. By default that holds
            for a `simulate_populations` table, or with `upper`. False also rules out forecasting in logs.
        upper: The limit of the columns that never pass it in training, such as 1 for shares. By default there is none.
        rng: A seed or Generator for training and for simulated intervals.
        progress: Show a bar while a network trains.
    """

    KIND = "forecaster"

    def __init__(
        self,
        architecture: str = "auto",
        *,
        methods: Sequence[str] | None = None,
        window: int = 8,
        depth: int = 4,
        width: int = 32,
        input_scale: float = 1.0,
        l2: float = 1e-6,
        optimizer: str = "adam_decay",
        learning_rate: float = 5e-3,
        epochs: int | None = None,
        validation: float | None = None,
        solve: bool = True,
        densities: bool | None = None,
        upper: float | None = None,
        rng: Rng = None,
        progress: bool = True,
    ) -> None:
        self.architecture, self.methods, self.validation = architecture, methods, validation
        self.window, self.depth, self.width, self.input_scale = window, depth, width, input_scale
        self.l2, self.optimizer, self.learning_rate, self.epochs = l2, optimizer, learning_rate, epochs
        self.solve, self.densities, self.upper, self.rng, self.progress = solve, densities, upper, rng, progress

    def fit(self, table: Any, y: None = None) -> Self:
        """Train on a DataFrame, Series or array. Its held-out end chooses among methods, and sets intervals' widths."""
        settings, seed = Settings.of(self), seed_from(self.rng)
        self._state, self.network_ = fitting.fit(as_table(table), settings, seed=seed, progress=self.progress)
        self.seed_ = seed
        return self

    @property
    def weights_(self) -> pd.DataFrame:
        """Each method's share of each column's forecast."""
        return self._by_method(self._fitted.blend.weights)

    @property
    def backtest_errors_(self) -> pd.DataFrame:
        """Each method's error on the held-out rows, in deviations: a geometric mean over up to 100 steps ahead."""
        return self._by_method(self._fitted.backtest_errors)

    @property
    def history_(self) -> pd.DataFrame | None:
        """The network's `loss` (with the penalty) and `val_loss` by epoch, or None without a network."""
        return self._fitted.history

    def summary(self) -> str:
        """Which methods were tried, and which make the forecast."""
        return wording.summary(self.weights_, Settings.of(self))

    def uses_network(self, *, steps: int = 1) -> bool:
        """Whether the network has a say `steps` ahead."""
        parts = self._fitted.parts
        return bool(parts and self.weights_.loc[NETWORK].any() and parts["combined"].uses_memory(steps))

    def predict(self, table: Any, *, part: str = "combined") -> pd.DataFrame:
        """Each row of `table` as predicted from the rows before it, on the same index.

        The first `window` + 1 rows are NaN, unless the table starts where the training table stopped.
        """
        table, values, first = self._observed(table)
        return _on_index(self._fitted.scaling.bounded(self._method(part).predict(values, first)), table)

    def predict_interval(self, table: Any, *, level: float = 0.9) -> Interval:
        """Bounds that hold each value of `table` with probability `level`, given the rows before it.

        They are quantiles of the latest one-step errors: first the held-out ones, then the table's own as they pass.
        """
        fitted, (table, values, first) = self._fitted, self._observed(table)
        check_not_negative(table, fitted.scaling.logged)
        predicted = fitted.blend.predict(values, first)
        bounds = intervals.one_step(predicted, values[first:], fitted.errors, fitted.scaling, level)
        return Interval(*(_on_index(bound, table) for bound in bounds))

    def forecast(self, steps: int = 100, *, after: Any = None, part: str = "combined") -> pd.DataFrame:
        """The `steps` rows after the training table, or after the table `after`, each fed back as the next input.

        Give `after` all the rows that you have, since ETS reads hundreds.

        The path is free of noise. If it runs away, the rows from there on are NaN and a warning says so.
        """
        values, _, times = self._start(steps, after)
        (path,) = self._method(part).forecast(values, np.array([len(values)]), len(times))
        if (lost := ~np.isfinite(path).all(axis=1)).any():
            warnings.warn(f"The forecast ran away at step {lost.argmax() + 1:,} and is empty from there.", stacklevel=2)
        return self._as_future(path, times)

    def forecast_interval(
        self, steps: int = 100, *, level: float = 0.9, after: Any = None, paths: int | None = None
    ) -> Interval:
        """Quantiles at each step of simulated futures, of which each method gives its share.

        A regression or network is disturbed by stretches of its latest errors: the held-out ones, and then those on
        `after`. ETS also draws its trend and its model. A warning says when the errors do not look like noise. A bound
        is NaN once too many paths have run away. By default there are 1,000 `paths`, or 256 with a network or over
        1,000 steps.
        """
        fitted, (values, unseen, times) = self._fitted, self._start(steps, after)
        if not look_like_noise(fitted.errors * inverse(fitted.scaling.change_sd)):
            message = "The errors are systematic, not noise, so this interval may be too narrow."
            warnings.warn(message, SystematicErrorsWarning, stacklevel=2)
        if paths is None:
            paths = 256 if fitted.network_only or self.uses_network(steps=2) or len(times) > 1000 else 1000
        bounds = intervals.closed_loop(
            fitted.blend, values, len(times), level=level, paths=paths, unseen=unseen, rng=generator(self.seed_, 3)
        )
        return Interval(*(self._as_future(bound, times) for bound in bounds))

    def score(self, table: Any, *, steps: int = 1) -> pd.DataFrame:
        """Errors over the next `steps` rows, on the rows of `table` that are later than the training table.

        The rows are the forecaster, the network's parts, each other method, a VAR and repeating the last value. One
        step ahead on a noisy `simulate_populations` table, "noise alone" is the error of the true equations.
        `accuracy` is 1 − Σ|error|/Σ|truth|. `error` is the mean absolute error in each column's training deviations,
        with its 95% interval over up to ten consecutive blocks. `forecaster_is` says whether the forecaster is better
        or worse at that confidence, block by block.
        """
        return scores.score(self._fitted, matched(table, self._fitted), checks.whole("steps", steps))

    def valid_steps(self, table: Any, *, steps: int, threshold: float = 0.4, starts: int = 32) -> pd.DataFrame:
        """For how many of `steps` closed-loop steps each method's error stays under `threshold`; a row a start.

        The error is the root mean square over the columns, each in its training deviations. The starts are spread
        over the rows of `table` that are later than the training table.
        """
        steps, starts = checks.whole("steps", steps, low=2), checks.whole("starts", starts)
        threshold = checks.number("threshold", threshold, low=0)
        return scores.valid_steps(self._fitted, matched(table, self._fitted), steps, threshold, starts)

    @classmethod
    def from_saved(cls, saved: saving.Saved) -> Self:
        """The forecaster in a model file; `ml.load` calls this."""
        if saved.format == 1:
            saved = saved._replace(fitted=from_format_1(saved.fitted, saved.parameters["window"]))
        return super().from_saved(saved)

    def _learned(self) -> dict[str, Any]:
        return self._fitted.plain()

    def _restore(self, learned: dict[str, Any]) -> None:
        self._state = Fitted.from_plain(learned, self.network_)

    def _saved_parameters(self) -> dict[str, Any]:
        # JSON cannot hold an infinite limit, which is none.
        return super()._saved_parameters() | ({"upper": None} if self.upper == np.inf else {})

    @property
    def _fitted(self) -> Fitted:
        self._check_fitted()
        return self._state

    def _method(self, part: str) -> Method:
        fitted = self._fitted
        if part in ("network", "linear") and not fitted.parts:
            raise InputError(f"No network was trained, so there is no part {part!r}; name one, such as 'hdn_lv'.")
        parts: dict[str, Method] = {**fitted.parts, "combined": fitted.blend}
        return parts[checks.choice("part", part, parts)]

    def _by_method(self, values: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame(values, pd.Index(self._fitted.blend.methods, name="method"), self._fitted.tail.columns)

    def _as_future(self, rows: np.ndarray, times: pd.Index) -> pd.DataFrame:
        return pd.DataFrame(self._fitted.scaling.bounded(rows), index=times, columns=self._fitted.tail.columns)

    def _observed(self, data: Any) -> tuple[pd.DataFrame, np.ndarray, int]:
        """The checked table, its values after the training table's if they follow those, and the first to predict."""
        table, rows = matched(data, self._fitted), self._fitted.reads
        values = with_history(table, self._fitted.tail)
        if len(values) <= rows:
            raise InputError(f"The table has {len(table)} rows; give more than the {rows} that a prediction reads.")
        return table, values, max(rows, len(values) - len(table))

    def _start(self, steps: int, after: Any) -> tuple[np.ndarray, int, pd.Index]:
        """The rows before a forecast, how many of them were not trained on, and the forecast's times."""
        steps, rows = checks.whole("steps", steps, high=MOST_STEPS), self._fitted.reads
        tail = self._fitted.tail
        table = tail if after is None else with_earlier_rows(matched(after, self._fitted), tail)
        values = with_history(table, tail)
        if len(values) < rows:
            raise InputError(f"after has {len(table)} rows; give at least the {rows} that a forecast starts from.")
        known = tail.index.append(table.index) if len(values) > len(table) else table.index
        return values, len(unseen_end(table, tail)), following_times(known, steps)


def _on_index(last_rows: np.ndarray, table: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(last_rows, index=table.index[-len(last_rows) :], columns=table.columns).reindex(table.index)
