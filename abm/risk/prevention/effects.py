"""What each candidate does to the risk, learned from runs on many whole plans.

One link moves the risk by less than a few thousand runs can see. But a run on a plan tells of all its steps at once,
and alike candidates have alike effects. So the risk's log odds are a Gaussian process over plans: a sum of the steps'
effects, each made of its traits, its nodes and a part of its own, and a remainder for how the steps interact.
"""

import numpy as np
from scipy import sparse

type Steps = tuple[int, ...]

# The prior's standard deviations beside a trait's, and their common factors that the runs choose among.
NODE, OWN, INTERACTION = 0.4, 0.5, 0.4
SCALES = np.geomspace(1e-3, 3, 30)


class Effects:
    """The posterior over plans, which are tuples of candidates' positions.

    Args:
        traits: (candidate, trait), numbers on which an effect may depend.
        nodes: (candidate, end), the nodes that each candidate touches.
        expected: Each candidate's effect in theory.
    """

    def __init__(self, traits: np.ndarray, nodes: np.ndarray, expected: np.ndarray) -> None:
        count, ends = nodes.shape
        spread = traits.std(axis=0)
        varies = spread > 1e-9 * np.abs(traits).max(axis=0)
        standard = (traits - traits.mean(axis=0))[:, varies] / spread[varies]
        self._traits = np.column_stack([np.full(count, 3.0), standard])
        touched = sparse.csr_array((np.full(nodes.size, NODE), nodes.ravel(), np.arange(count + 1) * ends))
        self._parts = sparse.hstack([touched, OWN * sparse.eye_array(count)], format="csr")
        self._expected = expected
        self.tallies: dict[Steps, np.ndarray] = {}

    def observe(self, plan: Steps, *, events: int, runs: int) -> None:
        key = tuple(sorted(plan))
        self.tallies[key] = self.tallies.get(key, 0) + np.array([events, runs - events])

    def fit(self) -> None:
        """Take in what has been observed."""
        sizes, tallies = np.array([len(plan) for plan in self.tallies]), np.array(list(self.tallies.values())) + 0.5
        columns = np.array([step for plan in self.tallies for step in plan], int)
        shape = len(sizes), len(self._expected)
        self._design = sparse.csr_array((np.ones(len(columns)), columns, np.append(0, sizes.cumsum())), shape=shape)
        self._odds, self._noise = np.log(tallies[:, 0] / tallies[:, 1]), np.sqrt((1 / tallies).sum(axis=1))
        self._interaction = INTERACTION * np.sqrt(np.maximum(sizes - 1, 0))
        traits, parts = self._design @ self._traits, self._design @ self._parts
        kernel = traits @ traits.T + (parts @ parts.T).toarray() + np.diag(self._interaction**2)
        spectrum, modes = np.linalg.eigh(kernel / np.outer(self._noise, self._noise))
        self._modes = modes / self._noise[:, None]
        self._surprise = self._odds - self._design @ self._expected

        # The base rate is unknown too. It has a flat prior, and is integrated out.
        variances = 1 + SCALES[:, None] ** 2 * np.maximum(spectrum, 0)
        seen, level = self._surprise @ self._modes, self._modes.sum(axis=0)
        both, levels = (seen * level / variances).sum(axis=1), (level**2 / variances).sum(axis=1)
        misfit = (np.log(variances) + seen**2 / variances).sum(axis=1) + np.log(levels) - both**2 / levels
        self._scale, self._variances = SCALES[misfit.argmin()], variances[misfit.argmin()]

    def mean(self) -> np.ndarray:
        """Each candidate's expected effect."""
        return self._expected + self._pull(self._surprise[:, None])[:, 0]

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """(draw, candidate): effects from the posterior, as draws from the prior that are pulled to fit the runs."""
        prior = sum(part @ rng.normal(0, self._scale, (part.shape[1], count)) for part in (self._traits, self._parts))
        noise = np.hypot(self._noise, self._scale * self._interaction)[:, None]
        imagined = self._design @ prior + noise * rng.normal(size=(len(noise), count))
        return self._expected + (prior + self._pull(self._surprise[:, None] - imagined)).T

    def log_odds(self) -> dict[Steps, float]:
        """The expected log odds of each plan that has been observed."""
        smoothed = self._odds - self._noise**2 * self._solve(self._surprise[:, None])[:, 0]
        return dict(zip(self.tallies, smoothed.tolist(), strict=True))

    def _solve(self, surprise: np.ndarray) -> np.ndarray:
        """The inverse of the observations' covariance, times what the base rate leaves of each column."""
        solved = self._modes @ (self._modes.T @ surprise / self._variances[:, None])
        level = self._modes @ (self._modes.sum(axis=0) / self._variances)
        return solved - np.outer(level, solved.sum(axis=0) / level.sum())

    def _pull(self, surprise: np.ndarray) -> np.ndarray:
        blame = self._scale**2 * (self._design.T @ self._solve(surprise))
        return self._traits @ (self._traits.T @ blame) + self._parts @ (self._parts.T @ blame)
