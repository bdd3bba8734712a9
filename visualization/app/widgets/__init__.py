"""The parts that the browser draws. Bulky state travels as JSON text, which neither Solara nor Vue looks inside."""

from collections.abc import Callable

import solara

type Event = Callable[..., None]


@solara.component_vue("network.vue", vuetify=False)
def NetworkWidget(structure: str, state: str, pending: bool, event_pick: Event | None) -> None:
    """Agents and links on a canvas."""


@solara.component_vue("chart.vue", vuetify=False)
def ChartWidget(drawing: str, library: str, event_ask: Event) -> None:
    """Lines over labelled axes. It asks for `library`, the source of uPlot, if the browser does not have it yet."""


@solara.component_vue("controls.vue", vuetify=False)
def ControlsWidget(form: str, heard: int, event_change: Event) -> None:
    """A form. Changes are numbered, and `heard` is the last that `form` takes into account."""


@solara.component_vue("toolbar.vue", vuetify=False)
def ToolbarWidget(frame: int, reply: str, ended: bool, status: str, event_advance: Event, event_reset: Event) -> None:
    """Play, step and reset. `frame` counts the answers to `advance`, of which `reply` is the last."""


@solara.component_vue("export.vue", vuetify=False)
def ExportWidget(
    label: str, code: str, absence: str, csv: bytes | None, filename: str, event_explain: Event, event_download: Event
) -> None:
    """A button that opens the code and the data of what is shown. `absence` says why there is none."""


@solara.component_vue("table.vue", vuetify=False)
def TableWidget(table: str, title: str) -> None:
    """Rows of text under a heading."""


@solara.component_vue("button.vue", vuetify=False)
def ButtonWidget(label: str, event_press: Event) -> None:
    """A button, which pauses the play."""


@solara.component_vue("address.vue", vuetify=False)
def AddressWidget(path: str, query: str) -> None:
    """Keeps `query` in the browser's address while it is at `path`."""


@solara.component_vue("upload.vue", vuetify=False)
def UploadWidget(received: int, name: str, largest: int, event_piece: Event) -> None:
    """A file chooser that sends its file in pieces."""
