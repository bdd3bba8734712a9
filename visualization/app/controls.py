"""A page's settings in the browser: the form that edits them, and the address that holds them."""

import json
from collections.abc import Callable
from typing import Any, NamedTuple

import solara

from tipwatch.visualization.app.form import Entries, Form
from tipwatch.visualization.app.widgets import ControlsWidget


class Address(NamedTuple):
    """The entries that a page's address brought, and where to report those that differ from its opening."""

    entries: Entries
    write: Callable[[Entries], None]


# The site provides one to each page. In Jupyter a page has no address.
address: Any = solara.create_context(Address({}, lambda entries: None))


def use_settings(opening: Entries) -> solara.Reactive:
    """A page's entries, which start as `opening` but for what the address says, and are kept in the address."""
    linked: Address = solara.use_context(address)
    start = solara.use_memo(lambda: {name: linked.entries.get(name, text) for name, text in opening.items()}, [])
    settings = solara.use_reactive(start)
    changed = {name: text for name, text in settings.value.items() if text != opening.get(name)}
    solara.use_effect(lambda: linked.write(changed), [changed])
    return settings


def enter(settings: solara.Reactive) -> Callable[[str, str], None]:
    """What most forms do with a change: keep it."""
    return lambda name, text: settings.set(settings.peek() | {name: text})


@solara.component
def Controls(form: Form, on_change: Callable[[str, str], None], *, problem: str = "") -> solara.Element:
    """The form, in which the controls that `problem` names stand out."""
    heard = solara.use_reactive(0)

    def change(event: dict[str, Any]) -> None:
        on_change(event["name"], event["text"])
        heard.value = event["number"]

    fields = [
        vars(field)
        | {"options": list((field.options or {}).items()), "value": form.entries.get(field.name, "")}
        | {"named": str(field) in problem}
        for field in form.fields
    ]
    return ControlsWidget(form=json.dumps(fields), heard=heard.value, event_change=change)
