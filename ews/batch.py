"""The same analysis of many separate series."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from tipwatch.core import seeds
from tipwatch.core.errors import InputError
from tipwatch.core.progress import progress_bar
from tipwatch.core.series.panels import as_many
from tipwatch.core.series.values import as_numbers
from tipwatch.ews.analysis import analyze
from tipwatch.ews.arrays import in_batches
from tipwatch.ews.indicator.univariate import choose
from tipwatch.ews.recipe import Recipe
from tipwatch.ews.result import Analysis
from tipwatch.ews.sentences import LEVEL


@dataclass(repr=False)
class Analyses:
    """The results for many series, a row each. `analyses[key]` is one series' full `Analysis`.

    The verdicts and the indicators' p-values are worked out when they are first read.
    """

    _series: Any
    _keys: pd.Index
    _transitions: list[Any]
    _options: dict[str, Any]
    _seed: int
    _progress: bool
    _done: dict[Hashable, Analysis] = field(default_factory=dict)
    _refused: dict[Hashable, str] = field(default_factory=dict)

    def __getitem__(self, key: Hashable) -> Analysis:
        if key not in self._done:
            number = self._keys.get_loc(key)
            own = {"transition": self._transitions[number], "rng": seeds.child_seed(self._seed, number)}
            self._done[key] = analyze(self.given(key), **self._options, **own, progress=False)
        return self._done[key]

    def given(self, key: Hashable) -> pd.Series:
        """One series as it was given, with its gaps and whatever follows its transition."""
        return self._series[key]

    def items(self) -> Iterator[tuple[Hashable, Analysis]]:
        """Each series that could be analysed, with its key."""
        return ((key, self[key]) for key in self._keys if key not in self._refused)

    def _each[T](self, read: Callable[[Analysis], T], description: str) -> dict[Hashable, T]:
        found = {}
        with progress_bar(description, len(self._keys), show=self._progress) as advance:
            for key in self._keys:
                try:
                    result = self[key]
                except InputError as error:
                    self._refused[key] = str(error)
                else:
                    found[key] = read(result)
                advance(1)
        if not found:
            key, why = next(iter(self._refused.items()))
            raise InputError(f"None of the {len(self._keys):,} series can be analysed. For {key}: {why}")
        return found

    def _rows(self, found: dict[Hashable, pd.Series]) -> pd.DataFrame:
        missing = next(iter(found.values())) * np.nan
        return pd.DataFrame([found.get(key, missing) for key in self._keys], self._keys)

    def _unless_shifted(self, name: str, description: str) -> pd.Series:
        found = self._each(lambda result: getattr(result, name) if result.shift is None else np.nan, description)
        return pd.Series([found.get(key, np.nan) for key in self._keys], self._keys, name=name)

    @cached_property
    def tau(self) -> pd.DataFrame:
        """Kendall's tau, a column for each indicator."""
        return self._rows(self._each(lambda result: result.tau, "Series"))

    @cached_property
    def p_value(self) -> pd.DataFrame:
        """Each tau's p-value."""
        return self._rows(self._each(lambda result: result.p_value, "Surrogates"))

    @cached_property
    def combined_p(self) -> pd.Series:
        """Each series' p-value over all its indicators."""
        return self._unless_shifted("combined_p", "Surrogates")

    @cached_property
    def slowing_p(self) -> pd.Series:
        """Each series' p-value for a recovery rate that falls, on which its verdict rests."""
        return self._unless_shifted("slowing_p", "Verdicts")

    @cached_property
    def problems(self) -> dict[Hashable, str]:
        """For each series that could not be analysed, has no verdict or has an undefined trend, why."""
        found = self._each(_problem, "Verdicts")
        return self._refused | {key: problem for key, problem in found.items() if problem}

    @property
    def notes(self) -> list[str]:
        """The problems, and what was done about gaps, times and transitions, each with the series that it concerns."""
        concerned = defaultdict(list)
        for key, problem in self.problems.items():
            concerned[problem].append(key)
        for key, result in self.items():
            for note in result.notes:
                concerned[note].append(key)
        return [note if len(keys) == len(self.tau) else f"{_listed(keys)}: {note}" for note, keys in concerned.items()]

    @property
    def adjusted_p(self) -> pd.Series:
        """`slowing_p` after allowing for the number of series (Benjamini and Hochberg)."""
        from scipy.stats import false_discovery_control

        adjusted, tested = self.slowing_p.rename("adjusted_p").copy(), self.slowing_p.notna()
        if tested.any():
            adjusted[tested] = false_discovery_control(self.slowing_p[tested])
        return adjusted

    @property
    def verdict(self) -> str:
        """The conclusion in plain words."""
        tested = int(self.slowing_p.notna().sum())
        if not tested:
            return "No verdict: no series could be tested."
        rest = f" {len(self.tau) - tested:,} more could not be tested." if tested < len(self.tau) else ""
        return (
            f"{(self.slowing_p < LEVEL).sum():,} of {tested:,} series give a warning that recovery is slowing, where "
            f"chance alone would give about {LEVEL * tested:,.1f}; {(self.adjusted_p < LEVEL).sum():,} still do after "
            f"allowing for the number of series.{rest}"
        )

    def summary(self) -> pd.DataFrame:
        """A row for each series: its taus, its p-values, and any problem."""
        parts = [self.tau.add_prefix("tau_"), self.p_value.add_prefix("p_"), self.combined_p]
        parts += [self.slowing_p, self.adjusted_p]
        return pd.concat(parts, axis=1).assign(problem=[self.problems.get(key, "") for key in self.tau.index])

    def table(self) -> pd.DataFrame:
        """Every series' `Analysis.table`, one under another."""
        names = [name or "series" for name in self.tau.index.names]
        return pd.concat({key: result.table() for key, result in self.items()}, names=names)

    def to_dict(self) -> dict[str, Any]:
        """The findings as plain values: the verdict, the median taus, and an entry for each series."""
        results, names = dict(self.items()), [name or "series" for name in self.tau.index.names]
        entries = [
            {
                "group": dict(zip(names, key if len(names) > 1 else [key], strict=True)),
                **(results[key].to_dict() if key in results else {"error": self.problems[key]}),
                "adjusted_p": adjusted,
            }
            for key, adjusted in self.adjusted_p.items()
        ]
        return {"verdict": self.verdict, "median_tau": self.tau.median().to_dict(), "series": entries}

    def __repr__(self) -> str:
        return f"{self.summary().round(3)}\n\n{self.verdict}"


def analyze_many(
    data: Any,
    *,
    column: Hashable | None = None,
    group: Hashable | Sequence[Hashable] | None = None,
    time: Hashable | None = None,
    transition: Any = None,
    rng: seeds.Rng = None,
    progress: bool = True,
    **options: Any,
) -> Analyses:
    """`analyze` each of many series. One that cannot be analysed gets NaN and a reason, and stops no other.

    Args:
        data: An ensemble's Dataset; an array with a series in each row; a table with one in each column; a dict or list
            of series; or a long table, such as a DataCollector's agents or what `files.read_series(group=...)` gives.
        column: The long table's values, or the Dataset's feature, strategy or measure: by default its first.
        group: The long table's column or columns that tell the series apart.
        time: The table's column of times, if they are not its index.
        transition: One time for all, "auto", or a time for each series as a dict, Series or DataArray (NaN: none).
        rng: A seed or Generator; each series gets its own stream from it.
        progress: Show a bar if the work takes long.
        options: Any other arguments of `analyze`.
    """
    series, keys = as_many(data, column, group, time)
    results = Analyses(series, keys, _for_each(transition, keys), options, seeds.seed_from(rng), progress)
    at_once = _taus_at_once(results, series, options) if transition is None else None
    results.tau = results.tau if at_once is None else at_once
    return results


def _listed(keys: list[Hashable]) -> str:
    shown = [" ".join(map(str, key)) if isinstance(key, tuple) else str(key) for key in keys[:5]]
    return ", ".join(shown) + (f" and {len(keys) - 5:,} more" if len(keys) > 5 else "")


def _problem(result: Analysis) -> str:
    return result.verdict if result.warning is None else "; ".join(dict.fromkeys(result.reasons.values()))


def _for_each(transition: Any, keys: pd.Index) -> list[Any]:
    if getattr(transition, "dims", None):
        transition = transition.to_series()
    if isinstance(transition, list | tuple) or (isinstance(transition, np.ndarray) and transition.ndim):
        raise InputError("Give the transitions as a dict or Series that is keyed by series, not by position.")
    if not isinstance(transition, Mapping | pd.Series):
        return [transition] * len(keys)
    transition = dict(transition.items())
    if not any(key in transition for key in keys):
        raise InputError(f"No transition belongs to a series; key them like the series, such as {keys[0]!r}.")
    return [None if pd.isna(transition.get(key)) else transition[key] for key in keys]


def _taus_at_once(results: Analyses, panel: Any, options: dict[str, Any]) -> pd.DataFrame | None:
    """The taus of series without gaps on the same even times, at the speed of the compiled steps; else None."""
    if isinstance(panel, dict):
        return None
    try:
        rows, first = as_numbers(panel).T, results[panel.columns[0]]
    except InputError:
        return None
    timeline = first.recovery.timeline
    if not timeline.complete or np.isnan(rows).any():
        return None
    recipe = Recipe.from_settings(first.settings, choose(options.get("indicators")))
    taus = np.empty((len(rows), len(first.tau)))

    def work(part: slice) -> None:
        taus[part] = recipe.taus(recipe.measure(np.ascontiguousarray(rows[part][:, timeline.rows])))

    in_batches(work, rows.shape, workers=options.get("workers"))
    return pd.DataFrame(taus, panel.columns, first.tau.index)
