"""The search for a season: the sharpest line in the spectrum."""

import numpy as np

# In cycles over the whole series: the stretches whose median is the background, and the neighbours of a line.
BACKGROUND, NEAREST, FARTHEST = 16, 2, 8


def strongest_wave(times: np.ndarray, values: np.ndarray, degree: int) -> tuple[float, float]:
    """The frequency, in radians a step, at which a wave stands out most, and its power over its neighbours'.

    The wave may be steady, or grow or fade. It is sought above the frequencies that a trend of this `degree` took.
    Uneven `times` are rounded to a quarter of the usual step.
    """
    span = times[-1]
    tick = max(1 if (times % 1 == 0).all() else 0.25, span / (8 * len(times)))
    ticks, ramp = (times / tick).round().astype(int), np.sqrt(3) * times / span
    size = 4 << int(ticks[-1]).bit_length()
    # Taking off part of the value before flattens a red spectrum, whose slow end would leak into the rest.
    values = values - np.r_[values[0], values[:-1]] * (values[1:] @ values[:-1]) / (values @ values + 1e-300)
    spectra = np.fft.rfft([np.bincount(ticks, values * shape) for shape in (1, ramp, ramp[-1] - ramp)], size)
    spacing, per_cycle = 2 * np.pi / (size * tick), size * tick / span
    powers = (spectra.real**2 + spectra.imag**2)[:, : int(np.pi / spacing) + 1] + 1e-300
    power, low = powers.max(axis=0), int((degree / np.pi + 1) * per_cycle)

    width = min(int(BACKGROUND * per_cycle), len(power))
    medians = np.median(power[: len(power) // width * width].reshape(-1, width), axis=1)
    background = np.interp(np.arange(len(power)), width * (np.arange(len(medians)) + 0.5), medians)
    if low >= len(power) - 1:
        return np.pi, 0.0
    peak = low + int((power / background)[low:-1].argmax())
    near = slice(max(peak - int(per_cycle / 2), low), min(peak + int(per_cycle / 2) + 1, len(power) - 1))
    peak = near.start + int(power[near].argmax())
    before, top, after = power[peak - 1 : peak + 2]
    offset = np.clip((after - before) / (2 * max(2 * top - before - after, 1e-300)), -0.5, 0.5)
    distance = np.abs(np.arange(len(power)) - peak) / per_cycle
    distance[:low] = np.inf
    neighbours = powers[powers[:, peak].argmax(), (distance >= NEAREST) & (distance <= FARTHEST)]
    return float((peak + offset) * spacing), float(top / neighbours.mean()) if len(neighbours) else 0.0
