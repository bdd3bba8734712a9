"""A Mesa model in play on a page, with the record that repeats it."""

import textwrap
import time
from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd
import solara

from tipwatch import abm
from tipwatch.visualization.app.background import describe, use_background, use_last
from tipwatch.visualization.app.controls import Field, Settings, check_entries, choice
from tipwatch.visualization.app.flips import flips_of
from tipwatch.visualization.app.frame import Toolbar, call_source, redraws, use_redraw, value_source
from tipwatch.visualization.app.networks import OwnNetwork

MOST_STEPS = 2_000_000
# A slow model's frame is cut short, so that the controls never wait for longer.
FRAME_SECONDS = 0.25


class Run:
    """A model, the arguments that built it and the flips made since. `unit` is what one step is called."""

    def __init__(self, model_class: type, network: Any, arguments: dict[str, Any], *, unit: str) -> None:
        self.model_class, self.network, self.arguments, self.unit = model_class, network, arguments, unit
        self.reset()

    def reset(self) -> None:
        """Go back to the start."""
        network = self.network.graph if isinstance(self.network, OwnNetwork) else self.network
        self.model = self.model_class(network, **self.arguments)
        self.problem = ""

    @property
    def rows(self) -> int | None:
        """The number of rows, if the network is a lattice."""
        return self.network.rows if isinstance(self.network, abm.Lattice) else None

    @property
    def ended(self) -> bool:
        """Whether no more steps can be played."""
        return bool(self.problem) or not self.model.running

    def advance(self, steps: int) -> None:
        """Play one frame."""
        model, deadline = self.model, time.monotonic() + FRAME_SECONDS
        for _ in range(steps):
            if self.ended or time.monotonic() > deadline:
                return
            try:
                model.step()
            except Exception as error:
                self.problem = describe(error)
            if model.steps >= MOST_STEPS:
                self.problem = f"The app stops here, at {MOST_STEPS:,} {self.unit}s; the Python code can go on."

    def table(self) -> pd.DataFrame:
        """The DataCollector's table."""
        return self.model.datacollector.get_model_vars_dataframe().rename_axis(self.unit)

    def code(self) -> str:
        """Python that plays the same run to the same step, and leaves `table`."""
        network = self.network.code if isinstance(self.network, OwnNetwork) else value_source(self.network)
        lines = [f"from tipwatch import abm{', files' if 'files.' in network else ''}"]
        name = self.model_class.__name__
        if self.model_class.__module__.startswith("tipwatch."):
            name = f"abm.{name}"
        elif self.model_class.__module__ != "__main__":
            lines.append(f"from {self.model_class.__module__} import {name}")
        lines += ["", f"model = {call_source(name, network, self.arguments)}"]
        if flips := flips_of(self.model):
            pairs = "\n".join(f"{flip!r}," for flip in flips)
            lines += [
                f"flips = {flips!r}" if len(pairs) < 70 else f"flips = [\n{textwrap.indent(pairs, '    ')}\n]",
                f"for {self.unit}, node in flips:",
                f"    while model.steps < {self.unit}:",
                "        model.step()",
                "    model.agent_at(node).defects ^= True",
            ]
        lines += [
            f"while model.steps < {self.model.steps}:",
            "    model.step()",
            f"table = model.datacollector.get_model_vars_dataframe().rename_axis({self.unit!r})",
        ]
        return "\n".join(lines)


def speed_field(label: str) -> Field:
    """The menu of steps in a frame."""
    return choice("speed", label, {str(steps): f"{steps:,}" for steps in (1, 2, 5, 10, 25, 100, 250, 1000, 2500)})


def use_run(build: Callable[[], Run], fields: Sequence[Field], settings: Settings, *given: Any) -> tuple[Any, str]:
    """The run that these fields describe, built in the background, and what is wrong with them, if anything.

    Until new settings have given a run, the last one stays. Before the first, the run is None.
    """

    def checked() -> Run:
        check_entries(fields, settings)
        return build()

    redraws.provide(solara.use_reactive(0))
    built = use_background(checked, [*(settings[entry["name"]] for entry in fields), *given])
    run = use_last(built)
    return run, built.problem and built.problem + (" The run below keeps its earlier settings." if run else "")


@solara.component
def RunToolbar(run: Run, settings: solara.Reactive, *, status: Callable[[Any], str], filename: str) -> solara.Element:
    """The toolbar of a run, whose `settings` hold the speed. `status` describes the model's state."""
    redraw = use_redraw()

    def advance() -> None:
        run.advance(int(settings.peek()["speed"]))
        redraw()

    def reset() -> None:
        run.reset()
        redraw()

    words = run.problem or status(run.model)
    return Toolbar(run, advance=advance, reset=reset, ended=run.ended, status=words, filename=filename, subject=run)
