"""The parts that the browser draws. Bulky state travels as JSON text, which neither Solara nor Vue looks inside."""

from collections.abc import Callable

import solara

Event = Callable[..., None]


@solara.component_vue("network.vue", vuetify=False)
def NetworkWidget(structure: str, state: str, pending: bool, event_pick: Event | None) -> None:
    """Agents and links on a canvas."""


@solara.component_vue("chart.vue", vuetify=False)
def ChartWidget(drawing: str, dimmed: bool) -> None:
    """Lines over labelled axes."""


@solara.component_vue("controls.vue", vuetify=False)
def ControlsWidget(form: str, event_change: Event) -> None:
    """A form."""


@solara.component_vue("toolbar.vue", vuetify=False)
def ToolbarWidget(
    frame: int,
    epoch: int,
    ended: bool,
    status: str,
    code: str,
    csv: bytes | None,
    filename: str,
    event_advance: Event,
    event_reset: Event,
    event_explain: Event,
    event_download: Event,
) -> None:
    """Play, step and reset, and the run's data and code."""


@solara.component_vue("upload.vue", vuetify=False)
def UploadWidget(received: int, name: str, largest: int, event_piece: Event) -> None:
    """A file chooser that sends its file in pieces."""
