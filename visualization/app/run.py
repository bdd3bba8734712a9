"""A Mesa model in play on a page. The page's pictures, its status and its export all come from the one Run."""

import time
from typing import Any

import pandas as pd

from tipwatch.visualization.app.background import describe
from tipwatch.visualization.app.networks import lattice_rows
from tipwatch.visualization.app.recording import Recorded, script

MOST_STEPS = 2_000_000
# A slow model's frame is cut short, so that the controls never wait for longer. A busy machine gets more time.
FRAME_CPU_SECONDS, FRAME_SECONDS = 0.25, 2


class Run:
    """A model, with the record of how it was built. A page's subclass says what a step is called and what to show."""

    unit = "step"

    def __init__(self, built: Recorded, network: Recorded | None = None) -> None:
        self.built, self.network = built.named("model"), network
        self.rows = lattice_rows(network.value) if network else None
        self.problem = ""

    @property
    def model(self) -> Any:
        """The Mesa model."""
        return self.built.value

    @property
    def ended(self) -> bool:
        """Whether no more steps can be played."""
        return bool(self.problem) or not self.model.running

    def advance(self, steps: int) -> None:
        """Play one frame."""
        cpu_deadline, deadline = time.thread_time() + FRAME_CPU_SECONDS, time.monotonic() + FRAME_SECONDS
        for _ in range(steps):
            if self.ended or time.thread_time() > cpu_deadline or time.monotonic() > deadline:
                return
            try:
                self.step()
            except Exception as error:
                self.problem = describe(error)
            if self.model.steps >= MOST_STEPS:
                self.problem = f"The app stops here, at {MOST_STEPS:,} {self.unit}s; the Python code can go on."

    def step(self) -> None:
        """Play one step."""
        self.model.step()

    def status(self) -> str:
        """The present state in a line."""
        return f"{self.unit.capitalize()} {self.model.steps:,}."

    def table(self) -> pd.DataFrame:
        """The DataCollector's table."""
        return self.model.datacollector.get_model_vars_dataframe().rename_axis(self.unit)

    def code(self) -> str:
        """Python that plays the same run to the same step, and leaves `table`."""
        return script(*self.playing(), *self.tabulating())

    def playing(self) -> list[str]:
        """The statements that leave `model` as it is now."""
        return [*self.built.preamble, f"while model.steps < {self.model.steps}:\n    model.step()"]

    def tabulating(self) -> list[str]:
        """The statements that do what `table` does."""
        return [f"table = model.datacollector.get_model_vars_dataframe().rename_axis({self.unit!r})"]
