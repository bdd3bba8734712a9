"""Reading an uploaded file. Whatever the user has picked goes to the reader, and keeps its control on the page."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tipwatch import files
from tipwatch.core.errors import InputError
from tipwatch.visualization.app.form import Entries, Field, Form, choice
from tipwatch.visualization.app.recording import Recorded, call_code, public

FOUND = {"": "Found"}
# A pick of rows is kept under this prefix and its column's name.
WHERE = "where "
# A column with more values than this gets a box to type in.
MOST_LEVELS = 2000
ADD_FILTER = choice("by", "Rows by", {}, half=False, viewing=True, help="Keep the rows with one value in a column")
MORE = Field("more", "More on reading the file", "switch", half=False, viewing=True)
# These have a menu wherever the file offers a choice.
PARTS = ("member", "sheet", "table")
MENUS = {
    "decimal": ("Decimal mark", {".": "Point", ",": "Comma"}),
    "dayfirst": ("Dates", {"yes": "Day first", "no": "Month first"}),
    "direction": ("Larger times are", {"forward": "Later", "backward": "Earlier"}),
}


def _field(name: str, option: files.Option) -> Field:
    answers = {"yes": "Yes", "no": "No"} if option.kind in ("switch", "yes_no") else {}
    label, menu = MENUS.get(name, (option.label, answers | {each: each.replace("_", " ") for each in option.choices}))
    if menu:
        return choice(name, label, FOUND | menu, help=option.help)
    kind = "number" if option.kind == "whole" else "text"
    return Field(name, label, kind, low=0, whole=True, placeholder="found", help=option.help)


RARE = [
    _field(name, option)
    for name, option in files.SERIES_OPTIONS.items()
    if name not in (*PARTS, "column", "time", "group", "where")
]


@dataclass(frozen=True, eq=False)
class Reading:
    """What came of reading a file: the series or the `problem`, the file's own menus, and its first `rows`."""

    series: Recorded | None
    problem: str = ""
    fields: tuple[Field, ...] = ()
    rows: tuple[list[str], ...] = ()

    def form(self, picks: Entries, problem: str = "") -> Form:
        """The controls. A rarely needed one is shown once the user or `problem` asks for it, or has used it."""
        wanted = picks.get(MORE.name) == "yes"
        rare = [field for field in RARE if wanted or field.name in picks or str(field) in problem]
        return Form([*self.fields, MORE, *rare], picks)


def picked(picks: Entries, name: str, text: str) -> Entries:
    """The picks after one control has changed. Choosing a column under "Rows by" adds its menu."""
    return {WHERE + text: "", **picks} if name == ADD_FILTER.name else {**picks, name: text}


def read(path: Path, picks: Entries) -> Reading:
    """Read the file as `tipwatch warn` would with these options."""
    problem = Form(RARE, picks).problem
    options = _options({name: text for name, text in picks.items() if text.strip() and not problem})
    seen = files.inspect(path, network=False, group=False, **options)
    filters = [name.removeprefix(WHERE) for name in picks if name.startswith(WHERE)]
    if isinstance(seen.refusal, files.ReadingError):
        filters += [column for cure in seen.refusal.cures if cure.option == "where" for column in cure.value]
    levels = {column: seen.levels.get(column) or _levels(path, options, column) for column in filters}
    fields = tuple(_menus(seen, picks, levels))
    if problem or seen.refusal:
        form = Form([*fields, *RARE], picks)
        problem = problem or _lost_column(seen, options, form) or _worded(seen.refusal, form)
        problem = problem.replace(str(path), path.name)
        lines = ([f"{number}", line] for number, line in enumerate(seen.lines, 1))
        return Reading(None, problem, fields, tuple(lines))
    code = call_code(public("files.read_series"), path.name, **options)
    return Reading(replace(code, value=seen.result), fields=fields)


def _options(given: Entries) -> dict[str, Any]:
    """The reader's keywords."""
    options: dict[str, Any] = {name: text for name, text in given.items() if name in files.SERIES_OPTIONS}
    for name, text in options.items():
        if files.SERIES_OPTIONS[name].kind in ("switch", "yes_no"):
            options[name] = text == "yes"
        elif files.SERIES_OPTIONS[name].kind == "whole":
            options[name] = int(float(text))
    if "missing" in options:
        # A comma before a digit is a decimal mark, and a space between words is part of the code.
        options["missing"] = re.split(r";|,(?!\d)|(?<=\d) +(?=[-\d])", options["missing"])
    where = {name.removeprefix(WHERE): text for name, text in given.items() if name.startswith(WHERE)}
    return options | ({"where": where} if where else {})


def _levels(path: Path, options: dict[str, Any], column: str) -> list[Any]:
    """The values of a column that the reader would not have taken for labels, such as doses."""
    with suppress(InputError):
        table = files.read_table(path, **{name: options[name] for name in options.keys() & files.TABLE_OPTIONS.keys()})
        if column in table and table[column].dtype.kind != "M":
            return table[column].dropna().unique()[: MOST_LEVELS + 1].tolist()
    return []


def _menus(seen: files.Inspection, picks: Entries, levels: dict[str, list[Any]]) -> Iterator[Field]:
    def menu(name: str, label: str, first: dict[str, str], listed: Iterable[Any]) -> Field:
        options = first | {each: each for each in map(str, listed) if each not in first}
        # A pick that the file no longer offers stays in its menu, and the reader says what is wrong with it.
        return choice(name, label, options | {each: each for each in [picks.get(name, "")] if each not in options})

    for name in PARTS:
        if len(seen.choices.get(name, ())) > 1 or picks.get(name):
            yield menu(name, files.SERIES_OPTIONS[name].label, FOUND, seen.choices.get(name, ()))
    columns = list(map(str, seen.rows.columns))
    yield menu("column", "Values", FOUND, columns)
    yield menu("time", "Time", FOUND | {"none": "Row number"}, columns)
    for column, values in levels.items():
        if 0 < len(values) <= MOST_LEVELS:
            yield menu(WHERE + column, f"Rows by {column}", {"": "All"}, values)
        else:
            yield Field(WHERE + column, f"Rows by {column}", "text", placeholder="All")
    others = {column: column for column in columns if column not in levels}
    yield replace(ADD_FILTER, options={"": "Choose a column…"} | others)


def _lost_column(seen: files.Inspection, options: dict[str, Any], form: Form) -> str:
    """A pick outlives a change of sheet or header, after which its column may be gone."""
    named = {name: options[name] for name in ("column", "time") if options.get(name, "none") != "none"}
    named |= {WHERE + column: column for column in options.get("where", ())}
    for name, column in named.items():
        if len(seen.rows.columns) and column not in seen.rows.columns:
            return f"The table now has no column {column!r}; change or clear {form.field(name)}."
    return ""


def _worded(refusal: Exception | None, form: Form) -> str:
    """A refusal, with each option called by its control's label."""

    def spell(option: str, value: Any) -> str:
        if option == "where":
            return " and ".join(str(form.field(WHERE + column)) for column in value)
        if option not in form:
            return str(ADD_FILTER)
        field, separator = form.field(option), "; " if option == "missing" else ","
        if isinstance(value, bool):
            value = ("no", "yes")[value] if field.options else int(value)
        text = separator.join(map(str, value)) if isinstance(value, list) else str(value)
        is_example = option in (*PARTS, "column", "time")
        return str(field) if is_example else f"{field}: {(field.options or {}).get(text, text)}"

    return refusal.worded(spell) if isinstance(refusal, files.ReadingError) else form.reworded(str(refusal))
