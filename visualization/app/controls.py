"""A page's settings: fields, and the form that edits them."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import solara

from tipwatch.core import checks
from tipwatch.core.errors import InputError
from tipwatch.visualization.app.widgets import ControlsWidget

type Field = dict[str, Any]
type Settings = Mapping[str, Any]


def field(kind: str, name: str, label: str, **details: Any) -> Field:
    """A "number", "slider", "text" or "switch". `details` may hold low, high, step, half, help and placeholder."""
    return {"kind": kind, "name": name, "label": label, **details}


def choice(name: str, label: str, options: Mapping[str, str], **details: Any) -> Field:
    """A menu. `options` maps each value to its label."""
    return field("choice", name, label, options=[list(option) for option in options.items()], **details)


def Controls(fields: Sequence[Field], settings: solara.Reactive) -> solara.Element:
    """The form, which writes each entry into the dict `settings`."""
    return ControlsWidget(
        form=json.dumps([entry | {"value": settings.value.get(entry["name"], "")} for entry in fields]),
        event_change=lambda change: settings.set(settings.peek() | {change["name"]: change["value"]}),
    )


def check_entries(fields: Sequence[Field], settings: Settings) -> None:
    """Refuse, under the label that the user sees, a number that is missing or outside its field's range."""
    for entry in fields:
        if entry["kind"] != "number":
            continue
        label, value = entry["label"], settings[entry["name"]]
        if value is None and "placeholder" not in entry:
            raise InputError(f"{label} is empty; give a number.")
        if value is not None:
            checks.number(label, value, **{end: entry[end] for end in ("low", "high") if end in entry})
            if entry.get("whole"):
                checks.whole(label, value, low=entry["low"])


SEED = field("number", "rng", "Seed", low=0, high=2**53 - 1, whole=True, half=True)
