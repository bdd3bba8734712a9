"""UCINET's DL files: whole and half matrices, edge lists and node lists."""

import re

import numpy as np
import pandas as pd

from tipwatch.core.errors import InputError
from tipwatch.files.networks.links import Links, Wanted, as_labels, check_nodes, named
from tipwatch.files.refusals import parsing
from tipwatch.files.source.opening import Source
from tipwatch.files.tables.plain import pick_table

TOKEN = re.compile(r'"([^"]*)"|([^\s,]+)')
BLOCK = re.compile(r"(?i)\b((?:(?:row|col(?:umn)?|matrix|level) +)?labels(?: +embedded)?|data) *:")
FORMATS = {"fm": "fullmatrix", "uh": "upperhalf", "lh": "lowerhalf", "el1": "edgelist1", "nl1": "nodelist1"}


def read(source: Source, _: Wanted) -> Links:
    """One of the file's matrices. As in UCINET, the lines of a list are arcs."""
    first, *parts = BLOCK.split("\n".join(text for _, text in source.numbered_lines()))
    blocks = {" ".join(name.lower().split()): text for name, text in zip(parts[::2], parts[1::2], strict=True)}
    # Settings may follow a list of labels, each on a line of its own.
    setting = re.compile(r"(?im)^\s*(?:format\b.*|diagonal\b.*|.*labels +embedded.*|nm? *=.*)$")
    above = [text for name, text in blocks.items() if name != "data"]
    settings = " ".join([first, *blocks, *(line for text in above for line in setting.findall(text))]).lower()
    sizes = {name: int(size) for name, size in re.findall(r"\b(n|nm|nr|nc)\s*=?\s*(\d+)", settings)}
    form = next(iter(re.findall(r"format\s*=?\s*(\w+)", settings)), "fullmatrix")
    form = FORMATS.get(form, form)
    size = sizes.get("n") or (sizes.get("nr") if sizes.get("nr") == sizes.get("nc") else None)
    if not size or "data" not in blocks or form not in FORMATS.values():
        raise InputError(
            f"{source.name} is not a one-mode UCINET network; give it N=, DATA: and one of the formats "
            f"{', '.join(FORMATS.values())}."
        )
    lists = {name: _tokens(setting.sub("", text)) for name, text in blocks.items() if name != "data"}
    names = [labels for name, labels in lists.items() if labels and not name.startswith(("matrix", "level"))]
    if any(labels != names[0] or len(labels) != size for labels in names):
        raise InputError(
            f"The labels of {source.name} are not the same {size:,} for its rows and columns; correct them."
        )
    count, labels = sizes.get("nm", 1), names[0] if names else []
    titles = (
        lists.get("matrix labels") or lists.get("level labels") or [str(at + 1) for at in range(min(count, 10_000))]
    )
    chosen = pick_table(source, titles, "matrices")
    with parsing(source.name, f"UCINET's {form} of {check_nodes(size, source.name):,} nodes"):
        if form.endswith("list1"):
            rows = map(_tokens, re.split(r"(?m)^\s*!\s*$", blocks["data"])[chosen].strip().split("\n"))
            return _list(list(filter(None, rows)), form, size, labels, embedded="embedded" in settings)
        cells = np.array(_tokens(blocks["data"]), object).reshape(count, -1)[chosen]
        if "embedded" in settings:
            labels, cells = _without_labels(cells, form, size, settings)
        matrix = _matrix(cells.astype(float), form, size, diagonal=not re.search(r"diagonal\s*=?\s*absent", settings))
    return Links.of_matrix(named(range(1, size + 1), labels or [None]), matrix, half=form != "fullmatrix")


def _tokens(text: str) -> list[str]:
    return [quoted or bare for quoted, bare in TOKEN.findall(text)]


def _without_labels(cells: np.ndarray, form: str, size: int, settings: str) -> tuple[list[str], np.ndarray]:
    if form != "fullmatrix":
        raise ValueError("labels within half a matrix are not read here")
    sides = set(re.findall(r"(row|col)\w* labels embedded", settings)) or {"row", "col"}
    top, rows = np.split(cells, [size * ("col" in sides)])
    side, rows = np.split(rows.reshape(size, -1), [int("row" in sides)], axis=1)
    if len(sides) == 2 and top.tolist() != side.ravel().tolist():
        raise ValueError("its rows and columns have different labels")
    return top.tolist() or side.ravel().tolist(), rows.ravel()


def _matrix(numbers: np.ndarray, form: str, size: int, *, diagonal: bool) -> np.ndarray:
    expected = (size * (size - 1)) // (1 if form == "fullmatrix" else 2) + size * diagonal
    if len(numbers) != expected:
        raise ValueError(f"it has {len(numbers):,} numbers where {expected:,} are expected")
    lower = np.tri(size, dtype=bool)
    filled = {"fullmatrix": lower | lower.T, "upperhalf": lower.T, "lowerhalf": lower}[form]
    np.fill_diagonal(filled, diagonal)
    matrix = np.zeros((size, size))
    matrix[filled] = numbers
    return matrix


def _list(rows: list[list[str]], form: str, size: int, labels: list[str], *, embedded: bool) -> Links:
    if form == "nodelist1":
        links = [(row[0], far, "nan") for row in rows for far in row[1:]]
    else:
        links = [(row[0], row[1], row[2] if row[2:] else "nan") for row in rows if row[1:]]
    if embedded:
        met = (label for row in rows for label in (row if form == "nodelist1" else row[:2]))
        labels = list(dict.fromkeys([*labels, *met]))
        if len(labels) > size:
            raise ValueError(f"it names {len(labels):,} nodes")
    nodes = as_labels(labels) if embedded else named(range(1, size + 1), labels or [None])
    spelt = pd.Index(labels if embedded else map(str, range(1, size + 1)))
    ends = spelt.get_indexer([end for link in links for end in link[:2]]).reshape(-1, 2)
    if (ends < 0).any():
        raise ValueError(f"it has nodes other than 1 to {size:,}")
    return Links(nodes, ends, np.array([weight for *_, weight in links], float), True)
