"""Linear identities between columns, such as shares that sum to 1, which a forecast should keep."""

from typing import NamedTuple

import numpy as np

from tipwatch.ml.forecast.scaling import Scaling

# In deviations. It allows for a table that was stored in single precision.
TOLERANCE = 1e-6


class Identities(NamedTuple):
    """Orthonormal rows, each of which gives 0 on every standardised row of the training table."""

    directions: np.ndarray
    scaling: Scaling

    @classmethod
    def of(cls, values: np.ndarray, scaling: Scaling) -> Identities | None:
        """Those of a table, if it has any."""
        _, sizes, directions = np.linalg.svd(scaling.levels(values), full_matrices=False)
        exact = sizes < TOLERANCE * np.sqrt(len(values))
        return cls(directions[exact], scaling) if exact.sum() > (scaling.level_sd == 0).sum() else None

    def restored(self, rows: np.ndarray) -> np.ndarray:
        """The nearest rows that keep them. A row with a missing value stays as it is."""
        excess = self.scaling.levels(rows) @ self.directions.T @ self.directions
        return rows - np.where(np.isfinite(excess), excess, 0) * self.scaling.level_sd
