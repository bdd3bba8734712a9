"""Ridge regression for many choices of penalty at once."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy.linalg import solve_triangular
from scipy.linalg.lapack import dtpqrt


def ridge(features: np.ndarray, targets: np.ndarray, penalties: Iterable[np.ndarray]) -> np.ndarray:
    """Weights (choice, feature, column). A choice is a penalty a row for each feature; inf leaves the feature out."""
    # Normal equations would square a condition number that is often above 1e8. One QR serves every choice.
    count, solutions = features.shape[1], []
    reduced: Any = np.linalg.qr(np.column_stack([features, targets]), mode="r")
    for penalty in penalties:
        used = np.flatnonzero(np.isfinite(penalty))
        size, kept = len(used), reduced[:, np.r_[used, count : reduced.shape[1]]]
        shrinking = np.diag(np.pad(np.sqrt(penalty[used] * len(targets)), (0, targets.shape[1])))
        triangle = dtpqrt(len(kept) if size == count else 0, min(32, size), shrinking, kept)[0]
        weights = np.zeros((count, targets.shape[1]))
        weights[used] = solve_triangular(triangle[:size, :size], triangle[:size, size:], check_finite=False)
        solutions.append(weights)
    return np.stack(solutions)
