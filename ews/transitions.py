"""Finding where a series shifts abruptly, so that the shift itself is not taken for a warning of it."""

from typing import Any

import numpy as np

from tipwatch.ews.smoothing import polynomial_trend
from tipwatch.ews.surrogates import stuck_stretches
from tipwatch.ews.timeline import as_series, lay_out

FEWEST_BEFORE = 40
MOST_BLOCKS = 120
# A shift counts from this many standard deviations of what came before, which steady noise does not reach.
SHIFT_SDS = 4.5
# A random walk does stray that far, but not suddenly.
SUDDEN_SDS = 5.5


def find_transition(series: Any, *, direction: str | None = None) -> Any:
    """The last time before the series' first abrupt shift of level, or before it freezes for good; None if neither.

    ruptures proposes a break. It counts if the straight lines on its two sides miss each other by 4.5 standard
    deviations of the scatter before it, the new level lasts, and the move is sudden beside earlier ones. Transitions
    that keep the level, such as the onset of a cycle, are not found. `direction` is as in `regularize`.
    """
    timeline = lay_out(as_series(series), direction=direction)
    values = timeline.values()[0]
    last = last_before_shift(values) or _start_of_freeze(values)
    return None if last is None else timeline.index[last]


def _start_of_freeze(values: np.ndarray) -> int | None:
    moving = np.flatnonzero(values != values[-1])
    if len(moving) and stuck_stretches(values[None], len(values) // 4)[0, -1]:
        frozen_from = int(moving[-1]) + 1
        return frozen_from if FEWEST_BEFORE <= frozen_from <= len(values) - 10 else None
    return None


def last_before_shift(values: np.ndarray, searches: int = 3) -> int | None:
    """The position before the first abrupt shift. The best break may be a later shift, so the search goes back."""
    import ruptures

    if len(values) < FEWEST_BEFORE + 3 or not searches or np.ptp(values) == 0:
        return None
    values = (values - values.mean()) / values.std()
    block = -(-len(values) // MOST_BLOCKS)
    skipped = len(values) % block
    levels = np.median(values[skipped:].reshape(-1, block), axis=1)
    lines = np.column_stack([levels, np.ones(len(levels)), np.linspace(-1, 1, len(levels))])
    # Near the end a steep second line can pass through the shift, and only a break in level finds it.
    for model, signal in (("linear", lines), ("l2", levels - polynomial_trend(levels, 1))):
        split = ruptures.Binseg(model=model, min_size=2, jump=1).fit(signal).predict(n_bkps=1)[0]
        split = skipped + block * split
        last = _edge_of_shift(values, split, block) if split >= FEWEST_BEFORE else None
        if last is not None:
            break
    earlier = last_before_shift(values[: split if last is None else last + 1], searches - 1)
    return last if earlier is None else earlier


def _edge_of_shift(values: np.ndarray, split: int, block: int) -> int | None:
    n = len(values)
    before, scatter_before = _line(values, 0, split - block)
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
        usual = np.sqrt(np.mean(moves[: split - 2 * steps - block] ** 2))
        ratios.append(moves[split - steps - block : split + block].max() / max(usual, 1e-12))
    return max(ratios)


def _line(values: np.ndarray, start: int, stop: int) -> tuple[np.polynomial.Polynomial, float]:
    """The least-squares line through a stretch, and the standard deviation about it."""
    time = np.arange(start, stop)
    line = np.polynomial.Polynomial.fit(time, values[start:stop], 1)
    return line, float(np.std(values[start:stop] - line(time)))
