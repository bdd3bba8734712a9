"""Finding where a series shifts, freezes or begins to cycle, so that this is not itself taken for a warning."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from tipwatch.core.series.timeline import Timeline, lay_out
from tipwatch.core.series.values import as_series
from tipwatch.ews.detrending.detrender import Detrender
from tipwatch.ews.detrending.smoothers import polynomial_trend
from tipwatch.ews.significance.surrogates import stuck_stretches

FEWEST_BEFORE = 40
MOST_BLOCKS = 120
FEW_STATES = 10
# A shift counts from this many standard deviations of what came before, which steady noise does not reach.
SHIFT_SDS = 4.5
# A random walk does stray that far, but not suddenly.
SUDDEN_SDS = 5.5
# A cycle's swings are this many times the earlier ones. Its autocorrelation rises this much from trough to peak.
CYCLE_SIZE, CYCLE_REGULARITY = 5, 1.2
# A cycle that showed this much from the start, such as a season, has only grown.
FAINT_REGULARITY = 0.8
FEWEST_CYCLES, FEWEST_IN_CYCLE = 3, 20
NONE_FOUND = "No abrupt shift or onset of a cycle was found, so the whole series was analysed."
FOUND = (
    "The series shifts abruptly, freezes or begins to cycle after {}, so only the part up to there was analysed. This "
    "transition was found from the data; check it on the plot, and give your own if you know it."
)


def find_transition(series: Any, *, direction: str | None = None) -> Any:
    """The last time before the series shifts abruptly, freezes for good or begins to cycle; None if it does none.

    A shift counts if the straight lines on its two sides miss each other by 4.5 standard deviations of the scatter
    before it (or of late, if that is more), the new level lasts, and the move is sudden beside earlier ones. A cycle
    counts if it is regular, runs for three periods, lasts to the end, and swings five times as far as what came before;
    the time given for it errs early. Nothing is sought in the first 40 points, and noise that merely grows is no
    transition. `direction` is as in `regularize`.
    """
    return _time_before_change(lay_out(as_series(series), direction=direction))


def before_transition(
    data: pd.Series | pd.DataFrame, transition: Any, direction: str | None, causal: bool = False
) -> Timeline:
    """The timeline up to the transition: a time, "auto" to seek it in the data, or None or "none" for all of it.

    Whatever takes a `transition` comes here, so the words mean the same everywhere.
    """
    if not is_word(transition, "auto"):
        transition = None if is_word(transition, "none") else transition
        return lay_out(data, transition=transition, direction=direction, causal=causal)
    found = _time_before_change(lay_out(data, direction=direction))
    timeline = lay_out(data, transition=found, direction=direction, causal=causal)
    return replace(timeline, notes=(NONE_FOUND if found is None else FOUND.format(found), *timeline.notes))


def is_word(transition: Any, word: str) -> bool:
    """Whether the transition is this word, and no time."""
    return isinstance(transition, str) and transition.lower() == word


def _time_before_change(timeline: Timeline) -> Any:
    """`find_transition` for the timeline's variables."""
    values = timeline.values()
    last = last_before_change(values) or _start_of_freeze(values)
    return None if last is None else timeline.index[last]


def last_before_change(values: np.ndarray) -> int | None:
    """The position in (variable, time) values before an abrupt shift or the onset of a cycle, whichever comes first.

    Several variables are searched in their mean, and in their first principal component, which shows moves that cancel
    in the mean. Searching each one would find a shift by chance among many, and in every agent that switches.
    The component of agents with a few states jumps by nature too, so for them the mean is searched alone.
    """
    views = [values.mean(axis=0)]
    if len(values) > 1 and len(np.unique(values)) > FEW_STATES:
        views.append(_first_component(values))
    found = (search(view) for view in views for search in (_last_before_shift, _last_before_cycle))
    return min(filter(None, found), default=None)


def _first_component(values: np.ndarray) -> np.ndarray:
    centred = values - values.mean(axis=1, keepdims=True)
    if len(centred) > centred.shape[1]:
        return np.linalg.eigh(centred.T @ centred).eigenvectors[:, -1]
    return np.linalg.eigh(centred @ centred.T).eigenvectors[:, -1] @ centred


def _last_before_cycle(values: np.ndarray) -> int | None:
    """The position before the swings grow into a regular cycle that the series did not have at first."""
    if len(values) < FEWEST_BEFORE + FEWEST_IN_CYCLE:
        return None
    swings = Detrender("gaussian", len(values) / 10).residuals(values)
    split = _break_in_size(swings)
    before, after = swings[:split], swings[split:]
    if np.median(np.abs(after)) <= CYCLE_SIZE * np.median(np.abs(before)):
        return None
    memory = _autocorrelations(after)[: len(after) // FEWEST_CYCLES + 1]
    trough = int(memory.argmin())
    period = trough + int(memory[trough:].argmax())
    if memory[period] - memory[trough] < CYCLE_REGULARITY or _waxes_and_wanes(after[len(after) // 2 :], period):
        return None
    at_first = _autocorrelations(before[: split // 2])
    if period < len(at_first) and at_first[period] - at_first[trough] >= FAINT_REGULARITY:
        return None
    # The break shows only once the cycle stands out from the noise, so it began somewhat earlier.
    return max(split - period - len(values) // 50, FEWEST_BEFORE)


def _waxes_and_wanes(swings: np.ndarray, period: int) -> bool:
    """Whether the power differs from period to period, as in noise that only rings before the onset.

    The power's squared coefficient of variation is 0 on a cycle and 1 in such noise, or 2 if it merely alternates.
    """
    power = np.mean(swings[len(swings) % period :].reshape(-1, period) ** 2, axis=1)
    return bool(power.var() >= (1 if period == 2 else 1 / 3) * power.mean() ** 2)


def _break_in_size(swings: np.ndarray) -> int:
    """The most likely position of one change in the variance."""
    n, squares = len(swings), np.cumsum(swings**2)
    splits = np.arange(FEWEST_BEFORE, n - FEWEST_IN_CYCLE + 1)
    before, after = squares[splits - 1] / splits, (squares[-1] - squares[splits - 1]) / (n - splits)
    return int(splits[np.argmin(splits * np.log(before + 1e-300) + (n - splits) * np.log(after + 1e-300))])


def _autocorrelations(swings: np.ndarray) -> np.ndarray:
    """At lags 0, 1, 2 and so on."""
    products = np.fft.irfft(np.abs(np.fft.rfft(swings - swings.mean(), 2 * len(swings))) ** 2)[: len(swings)]
    return products / (products[0] or 1)


def _start_of_freeze(values: np.ndarray) -> int | None:
    """The position from which no variable moves again, if they rest too long for chance."""
    moves = np.cumsum((np.diff(values, prepend=np.nan) != 0).any(axis=0), dtype=float)
    frozen_from = int(moves.argmax())
    if FEWEST_BEFORE <= frozen_from <= len(moves) - 10 and stuck_stretches(moves[None], len(moves) // 4)[0, -1]:
        return frozen_from
    return None


def _last_before_shift(values: np.ndarray, searches: int = 3) -> int | None:
    """The position before the first abrupt shift. The best break may be a later shift, so the search goes back."""
    if len(values) < FEWEST_BEFORE + 3 or not searches or np.ptp(values) == 0:
        return None
    values = (values - values.mean()) / values.std()
    block = -(-len(values) // MOST_BLOCKS)
    skipped = len(values) % block
    levels = np.median(values[skipped:].reshape(-1, block), axis=1)
    # Near the end a steep second line can pass through the shift, and only a break in level finds it.
    for sloped in (True, False):
        split = skipped + block * best_break(levels - polynomial_trend(levels, 1), sloped=sloped)
        last = _edge_of_shift(values, split, block) if split >= FEWEST_BEFORE else None
        if last is not None:
            break
    earlier = _last_before_shift(values[: split if last is None else last + 1], searches - 1)
    return last if earlier is None else earlier


def best_break(values: np.ndarray, *, sloped: bool) -> int:
    """The position that splits the values into the two levels, or `sloped` lines, with the least squared error.

    Running sums score every split at once, in less time than a change point library takes to import.
    """

    def explained(ordered: np.ndarray) -> np.ndarray:
        """The sum of squares that a fit to the first 2, 3 … n - 2 values accounts for."""
        counts = np.arange(1.0, len(ordered) + 1)
        n, total, moment = (part[1:-2] for part in (counts, np.cumsum(ordered), np.cumsum(counts * ordered)))
        return total**2 / n + sloped * 12 * (moment - total * (n + 1) / 2) ** 2 / (n**3 - n)

    return 2 + int(np.argmax(explained(values) + explained(values[::-1])[::-1]))


def _edge_of_shift(values: np.ndarray, split: int, block: int) -> int | None:
    n = len(values)
    before, scatter_before = _line(values, 0, split - block)
    # Noise that has grown would make one of its own swings stand out from the quiet start.
    scatter_before = max(scatter_before, _line(values, _lately(split - block), split - block)[1])
    after, scatter_after = _line(values, split, n)
    departure = np.median(values[split : split + max(5, n // 20)]) - before(split)
    jump = np.sign(departure) * (after(split) - before(split))
    if min(jump, abs(departure)) <= max(SHIFT_SDS * scatter_before, 1e-6) or abs(departure) <= scatter_after:
        return None
    if _suddenness(np.sign(departure) * values, split, block) <= SUDDEN_SDS:
        return None
    # The break lies midway through the shift; step back to where the series last kept to its recent course.
    recent = max(20, split // 4)
    course, scatter = _line(values, split - recent, split - recent // 4)
    near = np.arange(split - recent // 2, min(split + block, n - 1))
    on_course = np.sign(departure) * (values[near] - course(near)) <= min(2 * scatter + 1e-9, abs(departure) / 2)
    return int(near[on_course][-1] if on_course.any() else near[0])


def _suddenness(values: np.ndarray, split: int, block: int) -> float:
    """The largest rise across the break, over 1, 2, 4 … steps, against the usual move over as many steps before it."""
    ratios = [0.0]
    for steps in 2 ** np.arange(int(np.log2(split / 8)) + 1):
        moves = values[steps:] - values[:-steps]
        earlier = moves[: split - 2 * steps - block] ** 2
        usual = np.sqrt(max(earlier.mean(), earlier[_lately(len(earlier)) :].mean()))
        ratios.append(moves[split - steps - block : split + block].max() / max(usual, 1e-12))
    return max(ratios)


def _lately(stop: int) -> int:
    """Where the last third before `stop` begins, or the last FEWEST_BEFORE points if those are more."""
    return max(stop - max(stop // 3, FEWEST_BEFORE), 0)


def _line(values: np.ndarray, start: int, stop: int) -> tuple[np.polynomial.Polynomial, float]:
    """The least-squares line through a stretch, and the standard deviation about it."""
    time = np.arange(start, stop)
    line = np.polynomial.Polynomial.fit(time, values[start:stop], 1)
    return line, float(np.std(values[start:stop] - line(time)))
