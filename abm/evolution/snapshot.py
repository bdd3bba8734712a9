"""One moment of a Mesa model, held apart from it."""

from dataclasses import dataclass

import numpy as np

from tipwatch.abm.evolution.dynamics import Dynamics
from tipwatch.abm.evolution.risk import play_on
from tipwatch.abm.evolution.runner import openings_from_states
from tipwatch.abm.networks import Source
from tipwatch.core import checks
from tipwatch.core.seeds import Rng


@dataclass(frozen=True, eq=False)
class Snapshot:
    """What `InvasionModel.snapshot()` returns. It never changes, so another thread may use it while the model runs.

    Attributes:
        network: The model's graph, which any function that takes a network accepts.
        dynamics: The rules of play, comparable with `==`. `dynamics.arguments()` gives them as keywords.
        defects: Whether each node defects, in the graph's order.
        updates: The updates played so far, by which schedules go.
    """

    network: Source
    dynamics: Dynamics
    defects: np.ndarray
    updates: int

    def play_on(
        self, *, continuations: int = 1000, max_steps: int | None = None, rng: Rng = None, workers: int | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Whether each continuation collapsed, and whether it finished within `max_steps` more updates.

        They follow the settings and schedules, but have no mutation and do not call a subclass's `step`.
        """
        collapsed, finished = play_on(
            self.network,
            self.dynamics,
            openings_from_states(self.defects[None], step=self.updates),
            names=np.zeros(1),
            repeats=checks.whole("continuations", continuations),
            max_steps=max_steps,
            rng=rng,
            workers=workers,
            progress=False,
        )
        return collapsed[0], finished[0]
