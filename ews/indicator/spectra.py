"""Indicators that average over the segments of a window: Welch's spectrum and detrended fluctuation analysis.

Overlapping windows share their segments, so each segment is worked out once.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tipwatch.ews.indicator import rolling

SEGMENT = 40
DFA_SMALLEST_SCALE, DFA_SCALES = 4, 20


def welch(row: np.ndarray, window: int, expanding: bool) -> np.ndarray:
    """Two-sided power as (window, frequency ≥ 0), from Hann segments that overlap by half, each less its mean."""
    length = min(SEGMENT, window)
    taper = np.hanning(length + 1)[:-1]
    segments = sliding_window_view(row, length)
    transform = np.fft.rfft((segments - segments.mean(axis=1, keepdims=True)) * (taper / taper.sum()))
    power = transform.real**2 + transform.imag**2
    return rolling.mean_over_segments(power, length, length - length // 2, window, expanding)


def peak_power(row: np.ndarray, window: int, expanding: bool) -> np.ndarray:
    """The highest power at any frequency."""
    return welch(row, window, expanding).max(axis=1)


def reddening(row: np.ndarray, window: int, expanding: bool) -> np.ndarray:
    """The power in the lowest fifth of the frequencies above zero, over that in the highest fifth."""
    power = welch(row, window, expanding)
    fifth = max(1, (power.shape[1] - 1) // 5)
    return power[:, 1 : 1 + fifth].sum(axis=1) / power[:, -fifth:].sum(axis=1)


def dfa(row: np.ndarray, window: int, expanding: bool) -> np.ndarray:
    """The slope of log fluctuation on log scale, over scales from 4 points to half the (first) window."""
    scales = np.unique(np.round(np.logspace(np.log10(DFA_SMALLEST_SCALE), np.log10(window // 2), DFA_SCALES)))
    # Each segment loses its own line, so the level that is taken off here changes nothing but the rounding.
    profile = np.cumsum(row - np.median(row[:window]))[None]
    time = np.arange(len(row), dtype=float)[None]
    logs = []
    for scale in scales.astype(int):
        squares, time_squares, products = rolling.scatter(profile, time, scale, False)[:, 0]
        left = np.maximum(squares - products**2 / time_squares, 0)[:, None] / scale
        logs.append(0.5 * np.log(rolling.mean_over_segments(left, scale, scale, window, expanding)[:, 0]))
    centred = np.log(scales) - np.log(scales).mean()
    return centred @ np.array(logs) / (centred @ centred)
