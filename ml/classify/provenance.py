"""A record of what a classifier was trained on, and the checks of new runs against it."""

import hashlib
import warnings
from typing import Any

import numpy as np
import xarray as xr

from tipwatch.core.errors import InputError
from tipwatch.ml.classify.windows import CC, INVASION_COUNTS, WITH_HORIZON, D, Windows

# Attributes of an ensemble that do not change the process.
BOOKKEEPING = {"seed", "fingerprint", "fitness_floor_can_apply", "fitness_floor_share"}
MOST_FINGERPRINTS = 2000
# Two independent runs are very unlikely to share a window in which the counts change this often.
FEWEST_CHANGES = 12


def describe(windows: Windows) -> dict[str, Any]:
    """The record, as plain values for the model file."""
    prints = _fingerprints(windows, most=MOST_FINGERPRINTS)
    record = {
        "window": windows.counts.shape[1],
        "every": windows.every,
        "features": None if windows.features is None else list(windows.features),
        "settings": settings_of(windows.runs),
        "ranges": {name: [float(values.min()), float(values.max())] for name, values in _sizes(windows).items()},
        "largest_jump": _largest_jump(windows),
        # If even the training runs repeat each other, a match proves nothing.
        "fingerprints": " ".join(prints) if len(set(prints)) == len(prints) else "",
    }
    if windows.runs is not None and _run_numbers(windows).dtype.kind in "iu":
        names = np.unique(_run_numbers(windows))
        record["run_spans"] = [[int(span[0]), int(span[-1])] for span in np.split(names, _breaks(names))]
    return record


def check_alike(record: dict[str, Any], windows: Windows) -> None:
    """Refuse counts that the classifier cannot read, and warn of runs of a process that it was not trained on."""
    if record.get("features") is None and windows.features is not None:
        raise InputError(
            f"This classifier reads an invasion's counts {', '.join(INVASION_COUNTS)}, and these runs hold "
            f"{', '.join(windows.features):.200}; train one on runs like these."
        )
    differences = []
    for name, values in _sizes(windows).items():
        low, high = record["ranges"][name]
        if len(strange := values[(values < low * (1 - 1e-5)) | (values > high * (1 + 1e-5))]):
            trained = f"{low:,g}" if low == high else f"{low:,g} to {high:,g}"
            if name == "nodes":
                raise InputError(
                    f"These counts are of {strange[0]:,g} nodes but the classifier learned from {trained}; "
                    "train one on a population of this size."
                )
            differences.append(f"{strange[0]:,g} {name} instead of {trained}")
    if windows.every and record["every"] and not np.isclose(windows.every, record["every"]):
        unit = "updates" if windows.features is None else "steps"
        raise InputError(
            f"These rows are {windows.every:,g} {unit} apart but the classifier learned from rows "
            f"{record['every']:,g} apart; record them alike, or train with record_every={windows.every:g}."
        )
    if record["largest_jump"] <= 1 and (jump := _largest_jump(windows)) > 1:
        raise InputError(f"D changes by {jump:,g} in one step, but an update changes one node; give every update.")
    settings = settings_of(windows.runs)
    # An invasion's limit only cuts it off, whereas a horizon is part of the question.
    ignored = BOOKKEEPING if windows.model in WITH_HORIZON else BOOKKEEPING | {"max_steps"}
    differences += [
        f"{name} {settings[name]} instead of {value}"
        for name, value in record["settings"].items()
        if name not in ignored and settings.get(name, value) != value
    ]
    if differences:
        message = f"These runs differ from those trained on ({'; '.join(differences)}), so the risks may be wrong."
        warnings.warn(message, stacklevel=3)


def check_unseen(record: dict[str, Any], windows: Windows) -> None:
    """Refuse to score a classifier on runs that it was trained on."""
    seed = settings_of(windows.runs).get("seed")
    if seed is not None and seed == record["settings"].get("seed") and "run_spans" in record:
        first, last = np.array(record["run_spans"]).T
        numbers = _run_numbers(windows)
        shared = (first.searchsorted(numbers, "right") > last.searchsorted(numbers, "left")).sum()
        if shared:
            raise InputError(
                f"{shared:,} of these runs share their seed ({seed}) and number with training runs, which would "
                "flatter the scores; simulate the test runs with another seed."
            )
    seen, prints = set(record["fingerprints"].split()), _fingerprints(windows)
    if (shared := len(seen.intersection(prints))) > 0.05 * min(len(seen), len(prints)):
        raise InputError(
            f"At least {shared:,} of these windows were trained on, which would flatter the scores; give other runs."
        )


def settings_of(runs: xr.Dataset | None) -> dict[str, Any]:
    """How an ensemble was simulated, with a digest of its graph if all its runs share one."""
    if runs is None:
        return {}
    settings = {str(name): np.asarray(value).tolist() for name, value in runs.attrs.items()}
    if "links" in runs.coords:
        weights = _digest(runs["link_weights"].values) if "link_weights" in runs.coords else ""
        settings["graph"] = _digest(runs["links"].values) + weights
    return settings


def _run_numbers(windows: Windows) -> np.ndarray:
    return windows.names if windows.sources is None else windows.sources


def _sizes(windows: Windows) -> dict[str, np.ndarray]:
    if windows.features is not None:
        return {}
    start = windows.counts[:, 0].astype(float)
    return {"nodes": start[:, :CC].sum(axis=1), "links": start[:, CC:].sum(axis=1)}


def _largest_jump(windows: Windows) -> float:
    if windows.features is not None:
        return 0.0
    return float(np.abs(np.diff(windows.counts[..., D].astype(np.float32))).max(initial=0))


def _fingerprints(windows: Windows, *, most: int | None = None) -> list[str]:
    watched = windows.counts[..., [D]] if windows.features is None else windows.counts
    changed = (watched[:, 1:] > watched[:, :-1]) | (watched[:, 1:] < watched[:, :-1])  # a gap is no change
    eventful = np.flatnonzero(changed.any(axis=2).sum(axis=1) >= FEWEST_CHANGES)
    if most is not None:
        eventful = eventful[:: 1 + len(eventful) // most]
    return [_digest(windows.counts[run]) for run in eventful]


def _digest(values: np.ndarray) -> str:
    with np.errstate(over="ignore"):
        return hashlib.sha256(np.ascontiguousarray(values, "<f4").data).hexdigest()[:12]


def _breaks(names: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.diff(names) > 1) + 1
