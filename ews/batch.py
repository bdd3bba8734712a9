"""The same analysis of many separate series."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from tipwatch.core import seeds
from tipwatch.core.errors import InputError
from tipwatch.core.progress import progress_bar
from tipwatch.core.series.panels import as_panel, as_separate
from tipwatch.core.series.timeline import lay_out
from tipwatch.core.series.values import as_numbers
from tipwatch.ews.analysis import analyze
from tipwatch.ews.arrays import in_batches
from tipwatch.ews.indicator.univariate import DEFAULT_INDICATORS, choose
from tipwatch.ews.recipe import Recipe
from tipwatch.ews.result import LEVEL, Analysis


@dataclass(repr=False)
class Analyses:
    """The trends of many series, a row each. `analyses[key]` is one series' full `Analysis`.

    Attributes:
        tau: Kendall's tau, a column for each indicator.
        p_value: Each tau's p-value.
        combined_p: Each series' p-value over all its indicators.
        problems: For each series that could not be analysed or has an undefined trend, why.
    """

    tau: pd.DataFrame
    p_value: pd.DataFrame
    combined_p: pd.Series
    problems: dict[Hashable, str]
    _series: Any
    _options: dict[Hashable, dict[str, Any]]
    _done: dict[Hashable, Analysis] = field(default_factory=dict)

    def __getitem__(self, key: Hashable) -> Analysis:
        if key not in self._done:
            self._done[key] = analyze(self.given(key), **self._options[key])
        return self._done[key]

    def given(self, key: Hashable) -> pd.Series:
        """One series as it was given, with its gaps and whatever follows its transition."""
        return self._series[key]

    def items(self) -> Iterator[tuple[Hashable, Analysis]]:
        """Each series that could be analysed, with its key."""
        return ((key, self[key]) for key in self.tau.index if key in self._done or key not in self.problems)

    @property
    def notes(self) -> list[str]:
        """The problems, and what was done about gaps, times and transitions, each with the series that it concerns."""
        concerned = defaultdict(list)
        for key, problem in self.problems.items():
            concerned[problem].append(key)
        for key, result in self._done.items():
            for note in result.notes:
                concerned[note].append(key)
        return [note if len(keys) == len(self.tau) else f"{_listed(keys)}: {note}" for note, keys in concerned.items()]

    @property
    def adjusted_p(self) -> pd.Series:
        """The combined p-values after allowing for the number of series (Benjamini and Hochberg)."""
        from scipy.stats import false_discovery_control

        adjusted, tested = self.combined_p.rename("adjusted_p").copy(), self.combined_p.notna()
        if tested.any():
            adjusted[tested] = false_discovery_control(self.combined_p[tested])
        return adjusted

    @property
    def verdict(self) -> str:
        """The conclusion in plain words."""
        tested = int(self.combined_p.notna().sum())
        if not tested:
            return "No verdict: no series was tested against surrogates."
        rest = f" {len(self.tau) - tested:,} more could not be tested." if tested < len(self.tau) else ""
        return (
            f"{(self.combined_p < LEVEL).sum():,} of {tested:,} series give a warning, where chance alone would give "
            f"about {LEVEL * tested:,.1f}; {(self.adjusted_p < LEVEL).sum():,} still do after allowing for the number "
            f"of series.{rest}"
        )

    def summary(self) -> pd.DataFrame:
        """A row for each series: its taus, its p-values, and any problem."""
        parts = [self.tau.add_prefix("tau_"), self.p_value.add_prefix("p_"), self.combined_p, self.adjusted_p]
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
        column: The long table's values, or the Dataset's series: "C" or "cooperation" by default.
        group: The long table's column or columns that tell the series apart.
        time: The table's column of times, if they are not its index.
        transition: One time for all, "auto", or a time for each series as a dict, Series or DataArray (NaN: none).
        rng: A seed or Generator; each series gets its own stream from it.
        progress: Show a bar if the work takes long.
        options: Any other arguments of `analyze`.
    """
    seed, series = seeds.seed_from(rng), as_separate(data)
    if series:
        keys = pd.Index(list(series))
    else:
        panel = as_panel(data, column, group, time)
        series, keys = _split(panel)
        if (
            transition is None
            and options.get("surrogates") == 0
            and (quick := _all_at_once(panel, options)) is not None
        ):
            return quick
    transitions = _for_each(transition, keys)
    each = {
        key: {**options, "transition": transitions[number], "rng": seeds.child_seed(seed, number), "progress": False}
        for number, key in enumerate(keys)
    }
    done, problems = {}, {}
    with progress_bar("Series", len(keys), show=progress) as advance:
        for key in keys:
            try:
                done[key] = analyze(series[key], **each[key])
            except InputError as error:
                problems[key] = str(error)
            advance(1)
    if not done:
        raise InputError(f"None of the {len(keys):,} series can be analysed. For {keys[0]}: {problems[keys[0]]}")
    problems |= {key: _problem(result) for key, result in done.items() if result.reasons}
    problems |= {key: result.verdict for key, result in done.items() if result.shift is not None}
    untested = pd.Series(np.nan, next(iter(done.values())).tau.index)
    tau, p_value = (
        pd.DataFrame([getattr(done[key], name) if key in done else untested for key in keys], keys)
        for name in ("tau", "p_value")
    )
    combined = pd.Series(
        [done[key].combined_p if key in done and done[key].shift is None else np.nan for key in keys],
        keys,
        name="combined_p",
    )
    return Analyses(tau, p_value, combined, problems, series, each, done)


def _listed(keys: list[Hashable]) -> str:
    shown = [" ".join(map(str, key)) if isinstance(key, tuple) else str(key) for key in keys[:5]]
    return ", ".join(shown) + (f" and {len(keys) - 5:,} more" if len(keys) > 5 else "")


def _problem(result: Analysis) -> str:
    return "; ".join(dict.fromkeys(result.reasons.values()))


def _split(panel: pd.DataFrame | pd.Series) -> tuple[Any, pd.Index]:
    """Something that gives each series by its key, and the keys."""
    if panel.empty:
        raise InputError("There are no series to analyse; check the selection.")
    if panel.ndim == 2:
        if not panel.columns.is_unique:
            raise InputError("Two series have the same name; give each column its own.")
        return panel, panel.columns
    outer = list(range(panel.index.nlevels - 1))
    keys = panel.index.droplevel(-1)
    codes, keys = keys.factorize(use_na_sentinel=False)[0], keys.unique()
    return {keys[code]: part.droplevel(outer) for code, part in panel.groupby(codes)}, keys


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


def _all_at_once(panel: pd.DataFrame | pd.Series, options: dict[str, Any]) -> Analyses | None:
    """Taus alone, for series without gaps on the same even times, at the speed of the compiled steps."""
    if panel.ndim == 1 or np.isnan(rows := as_numbers(panel).T).any():
        return None
    timeline = lay_out(panel.iloc[:, 0], direction=options.get("direction"))
    if not timeline.complete:
        return None
    first = analyze(panel.iloc[:, 0], **options)
    recipe = Recipe.from_settings(first.settings, choose(options.get("indicators", DEFAULT_INDICATORS)))
    taus = np.empty((len(rows), len(first.tau)))

    def work(part: slice) -> None:
        taus[part] = recipe.taus(recipe.measure(np.ascontiguousarray(rows[part][:, timeline.rows])))

    in_batches(work, rows.shape, workers=options.get("workers"))
    tau = pd.DataFrame(taus, panel.columns, first.tau.index)
    untested = pd.Series(np.nan, panel.columns, name="combined_p")
    result = Analyses(tau, tau * np.nan, untested, {}, panel, dict.fromkeys(panel.columns, options))
    result.problems = {key: _problem(result[key]) for key in panel.columns[np.isnan(taus).any(axis=1)]}
    return result
