"""The forecaster that users see."""

import warnings
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from tipwatch.abm.populations import as_table, following_times
from tipwatch.core import checks
from tipwatch.core.errors import InputError
from tipwatch.core.seeds import Rng, generator, seed_from
from tipwatch.ml import saving
from tipwatch.ml.forecast import fitting, intervals, scores
from tipwatch.ml.forecast.coding import histories_of
from tipwatch.ml.forecast.fitted import Fitted
from tipwatch.ml.forecast.intervals import Interval
from tipwatch.ml.forecast.readouts import Readouts, runs_away
from tipwatch.ml.forecast.tables import matched, unseen_end, with_history

MOST_STEPS = 1_000_000


class Forecaster:
    """Forecasts a table of numbers at even times with a recurrent network, after Lin et al. (2022).

    Adam trains the network to predict the next change from the last `window` rows. Its output layer is then solved
    by least squares, together with a linear path from the window. The `part` argument of the methods picks the
    result: "combined", "network" (as Adam left it) or "linear" (without the network).

    Args:
        architecture: "hdn_lv" (convolution, attention, dense layers, then a GRU) or "gru".
        window: Rows that the network reads.
        depth: HDN-LV's dense layers.
        width: Units in each dense layer and in the GRU.
        l2: The penalty on the squared weights, beside a mean squared error of standardised changes.
        optimizer: "adam", or "adam_decay", whose rate falls along a cosine to a thousandth.
        learning_rate: Adam's first rate.
        epochs: Passes over the table; the best in validation is kept. By default 100, or fewer on a long table.
        solve: Solve the output layer and the linear path. False leaves the paper's method alone.
        densities: Keep columns that are never negative in training from turning negative.
        upper: Such a column that never passes this in training is kept from passing it. By default it is 1, for
            shares, except on a `simulate_populations` table. Give 100 for percentages, or `math.inf` for no limit.
        rng: A seed or Generator for training and for simulated intervals.
        progress: Show a bar while training.
    """

    def __init__(
        self,
        architecture: str = "hdn_lv",
        *,
        window: int = 8,
        depth: int = 4,
        width: int = 32,
        l2: float = 1e-6,
        optimizer: str = "adam_decay",
        learning_rate: float = 5e-3,
        epochs: int | None = None,
        solve: bool = True,
        densities: bool = True,
        upper: float | None = None,
        rng: Rng = None,
        progress: bool = True,
    ) -> None:
        given = architecture, window, depth, width, l2, optimizer, learning_rate, epochs, solve, densities, upper
        self.settings = fitting.Settings(*given).checked()
        self.seed, self.progress = seed_from(rng), progress
        self._state: Fitted | None = None

    def fit(self, table: Any) -> Self:
        """Train on a DataFrame, Series or array. Its last fifth picks the epoch and sets the intervals' widths."""
        self._state = fitting.fit(as_table(table), self.settings, seed=self.seed, progress=self.progress)
        return self

    @property
    def history_(self) -> pd.DataFrame:
        """The network's `loss` (with the penalty) and `val_loss` by epoch."""
        return self._fitted.history

    @property
    def network_(self) -> Any:
        """The Keras network."""
        return self._fitted.network

    def uses_network(self, *, steps: int = 1) -> bool:
        """Whether the network has a say `steps` ahead. It has none if it did not help the linear part in validation."""
        return bool(self._fitted.readouts["combined"][steps > 1].weights[: self.settings.width].any())

    def predict(self, table: Any, *, part: str = "combined") -> pd.DataFrame:
        """Each row of `table` as predicted from the rows before it, on the same index.

        The first `window` + 1 rows are NaN, unless the table starts where the training table stopped.
        """
        table, values = self._observed(table)
        histories = histories_of(values[:-1], self._fitted.reads)
        (changes,) = self._fitted.next_changes(histories, [self._readouts(part).one_step])
        return _on_index(self._fitted.next_rows(histories, changes), table)

    def predict_interval(self, table: Any, *, level: float = 0.9) -> Interval:
        """Bounds that hold each value of `table` with probability `level`, given the rows before it.

        They are quantiles of the latest one-step errors: first those of validation, then the table's own as they pass.
        """
        table, values = self._observed(table)
        return Interval(*(_on_index(bound, table) for bound in intervals.one_step(self._fitted, values, level)))

    def forecast(self, steps: int = 100, *, after: Any = None, part: str = "combined") -> pd.DataFrame:
        """The `steps` rows after the training table, or after the table `after`, each fed back as the next input.

        The path is free of noise. If it runs away, the rows from there on are NaN and a warning says so.
        """
        fitted, (values, times) = self._fitted, self._start(steps, after)
        recent = values[-fitted.reads :]
        path = fitted.rollout(recent[None], self._readouts(part).closed_loop.weights, steps=len(times))[0]
        lost = runs_away(fitted.coding, np.vstack([recent[-1], path]), fitted.largest_change)
        if lost.any():
            path[lost.argmax() :] = np.nan
            warnings.warn(f"The forecast ran away at step {lost.argmax() + 1:,} and is empty from there.", stacklevel=2)
        self._warn_at_assumed_limit(path)
        return pd.DataFrame(path, index=times, columns=fitted.tail.columns)

    def forecast_interval(
        self, steps: int = 100, *, level: float = 0.9, after: Any = None, paths: int = 256
    ) -> Interval:
        """Quantiles at each step of `paths` forecasts that are disturbed by stretches of the latest errors.

        Those are the errors of validation, and then the ones on `after`. Each path follows the forecaster or its linear
        part, more often the one that erred less. A warning says when the errors do not look like noise. A bound is NaN
        once too many paths have run away.
        """
        values, times = self._start(steps, after)
        if not intervals.errors_look_like_noise(self._fitted):
            warnings.warn("The errors are systematic, not noise, so this interval may be too narrow.", stacklevel=2)
        bounds = intervals.closed_loop(self._fitted, values, len(times), level, paths, generator(self.seed, 3))
        self._warn_at_assumed_limit(bounds[-1])
        return Interval(*(pd.DataFrame(bound, index=times, columns=self._fitted.tail.columns) for bound in bounds))

    def score(self, table: Any, *, steps: int = 1) -> pd.DataFrame:
        """Errors over the next `steps` rows, on the rows of `table` that are later than the training table.

        The rows are the forecaster, its two parts, a VAR and repeating the last value. One step ahead on a noisy
        `simulate_populations` table, "noise alone" is the error of the true equations. `accuracy` is
        1 − Σ|error|/Σ|truth|. `error` is the mean absolute error in each column's training deviations, with its 95%
        interval, and `forecaster_is` says whether the forecaster is better or worse at that confidence.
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

    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Write a .keras file, which `ml.load` opens. It includes up to 500 of the training table's last rows."""
        saved = saving.Saved(self.network_, "forecaster", self.settings._asdict(), self.seed, self._fitted.plain())
        saving.write(saved, path, overwrite=overwrite)

    @classmethod
    def from_saved(cls, saved: saving.Saved) -> Self:
        """The forecaster in an opened model file."""
        forecaster = cls(**saved.parameters, rng=saved.seed)
        forecaster._state = Fitted.from_plain(saved.model.open(), saved.fitted)
        return forecaster

    @property
    def _fitted(self) -> Fitted:
        if self._state is None:
            raise InputError("The forecaster has not been trained; call fit first.")
        return self._state

    def _readouts(self, part: str) -> Readouts:
        return self._fitted.readouts[checks.choice("part", part, self._fitted.readouts)]

    def _warn_at_assumed_limit(self, values: np.ndarray) -> None:
        coding = self._fitted.coding
        held = self._fitted.tail.columns[(values > 0.999 * coding.ceiling).any(axis=0) & (coding.level_sd > 0)]
        if self.settings.upper is None and len(held):
            warnings.warn(
                f"Column {held[0]!r} was taken for a share, so its forecast and interval stop at 1. "
                "Give upper=1 if that is right, and else upper=math.inf (--upper inf).",
                stacklevel=3,
            )

    def _observed(self, data: Any) -> tuple[pd.DataFrame, np.ndarray]:
        """The checked table, and its values after as much of the training table as its first row needs."""
        table, rows = matched(data, self._fitted), self._fitted.reads
        values = with_history(table, self._fitted.tail)[-len(table) - rows :]
        if len(values) <= rows:
            raise InputError(f"The table has {len(table)} rows; give more than the {rows} that a prediction reads.")
        return table, values

    def _start(self, steps: int, after: Any) -> tuple[np.ndarray, pd.Index]:
        """The rows before a forecast that were not trained on, after the history that they need, and its times."""
        steps, rows = checks.whole("steps", steps, high=MOST_STEPS), self._fitted.reads
        tail = self._fitted.tail
        table = tail if after is None else matched(after, self._fitted)
        values = with_history(table, tail)
        if len(values) < rows:
            raise InputError(f"after has {len(table)} rows; give at least the {rows} that a forecast starts from.")
        known = tail.index.append(table.index) if len(values) > len(table) else table.index
        return values[-rows - len(unseen_end(table, tail)) :], following_times(known, steps)


def _on_index(last_rows: np.ndarray, table: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(last_rows, index=table.index[-len(last_rows) :], columns=table.columns).reindex(table.index)
