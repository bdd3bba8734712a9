"""One moment of a Mesa model, held apart from it."""

import dataclasses
from dataclasses import dataclass

import numpy as np

from tipwatch.abm.evolution.batches import Openings
from tipwatch.abm.evolution.dynamics import Dynamics
from tipwatch.abm.evolution.runner import play_on
from tipwatch.abm.evolution.setting import Setting
from tipwatch.abm.networks import Source
from tipwatch.core import checks
from tipwatch.core.errors import InputError
from tipwatch.core.seeds import Rng, seed_from


@dataclass(frozen=True, eq=False)
class Snapshot:
    """What a model's `snapshot()` returns. It never changes, so another thread may use it while the model runs.

    Attributes:
        setting: The graphs, the rules of play and who is committed.
        strategies: Each node's strategy, as its position in the game, in the graph's order.
        updates: The updates played so far.
    """

    setting: Setting
    strategies: np.ndarray
    updates: int

    @property
    def network(self) -> Source:
        """The model's graph, which any function that takes a network accepts."""
        return self.setting.source

    @property
    def dynamics(self) -> Dynamics:
        """The rules of play, comparable with `==`. `dynamics.arguments()` gives them as keywords."""
        return self.setting.dynamics

    @property
    def defects(self) -> np.ndarray:
        """Whether each node plays another strategy than cooperation."""
        return self.strategies != self.setting.cooperation

    def play_on(
        self,
        *,
        continuations: int = 1000,
        horizon: int | None = None,
        max_steps: int | None = None,
        rng: Rng = None,
        workers: int | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Whether each continuation collapsed, and whether it finished.

        They follow the settings, schedules and mutation, but not a subclass's `step`. One that lasts `horizon` steps
        has finished without a collapse, and one that lasts `max_steps` has not finished.
        """
        steps = max_steps if horizon is None else checks.whole("horizon", horizon)
        if steps is None and (steps := self.setting.step_limit) is None:
            raise InputError("This model never ends; give horizon, the number of steps within which a collapse counts.")
        collapsed, finished, _ = self.continued(steps, continuations, seed_from(rng), workers, progress=False)
        return collapsed, finished | (horizon is not None)

    def continued(
        self, steps: int, continuations: int, seed: int, workers: int | None, *, progress: bool
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Whether each continuation collapsed within so many steps, whether it ended at all, and its steps."""
        setting, unit, focal = self.setting, self.setting.unit, self.setting.cooperation
        steps = checks.whole("max_steps", steps, low=0, high=2**60)
        if setting.dynamics.changer:
            raise InputError(
                "A snapshot holds one graph, and this network changes; use abm.collapse_risk on the model."
            )
        if setting.dynamics.has_functions:
            checks.whole("The number of generations ahead", steps, low=0, high=10**7)
            setting = dataclasses.replace(setting, dynamics=setting.dynamics.sampled(steps, start=self.updates // unit))
        low, high = setting.committed_cooperators, setting.bounds.high
        ends = play_on(
            setting,
            Openings.of_states(self.strategies[None], self.updates),
            repeats=checks.whole("continuations", continuations),
            strategy=focal,
            low=low,
            high=high,
            by_generation=setting.can_recover,
            max_updates=min(steps * unit, 2**60),
            seed=seed,
            workers=workers,
            progress=progress,
        )
        collapsed = ends.count[0] <= low
        return collapsed, collapsed | ends.ended[0] | (ends.count[0] >= high), -((self.updates - ends.steps[0]) // unit)
