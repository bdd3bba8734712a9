"""One sheet of a workbook as cells of text."""

import datetime
import io
import posixpath
import re
import zipfile
from collections import Counter
from dataclasses import replace
from typing import Any
from xml.etree import ElementTree

from tipwatch.core.errors import InputError
from tipwatch.files.refusals import choose, listed, parsing
from tipwatch.files.source.cells import Cells, plain_text
from tipwatch.files.source.comments import Marks
from tipwatch.files.source.limits import MOST_CELLS, check_size
from tipwatch.files.source.options import Options, Record
from tipwatch.files.values.spellings import is_value

# A cell with a formula: its attributes, and its stored result if it has one.
FORMULA = re.compile(rb"<c ([^>]*)><f\b[^>]*?(?:/>|>[^<]*</f>)(?:<v>([^<]*)</v>|<v ?/>)?</c>")


def read_sheet(content: bytes, name: str, options: Options, record: Record, *, of_numbers: bool) -> Cells:
    """The sheet that was asked for, or else the only one that holds a table, or with `of_numbers` one of numbers."""
    from python_calamine import load_workbook

    with parsing(name, "a workbook"):
        uncomputed = _check_xlsx(content, name) if content.startswith(b"PK") else {}
        book = load_workbook(io.BytesIO(content))
        record.sheets = book.sheet_names
        wanted = record.sheets if options.sheet is None else [_find(str(options.sheet), record.sheets, name)]
        sheets = {title: _rows(book.get_sheet_by_name(title, load_merged_cells=True)) for title in wanted}
    filled = [title for title, rows in sheets.items() if any(map(any, rows))]
    tables = [title for title in filled if _holds_table(sheets[title], of_numbers)] or filled or wanted[:1]
    if len(tables) > 1:
        raise choose(f"{name} has several sheets of data", "sheet", tables)
    title = tables[0]
    record.facts["sheet"] = f"sheet {title!r}"
    if others := [other for other in filled if other != title]:
        record.note(
            f"Only the sheet {title!r} holds a table{' of numbers' * of_numbers}; {listed(others)} went unread."
        )
    skipped = {*range(1, options.lines_above + 1), *options.skip_lines}
    if unknown := [cell for cell in uncomputed.get(title, ()) if int(re.sub(r"\D", "", cell)) not in skipped]:
        raise InputError(
            f"In {name}, {len(unknown):,} formulas, the first in cell {unknown[0]}, were never computed; "
            "open the workbook in a spreadsheet program and save it."
        )
    rows = {line: row for line, row in enumerate(sheets[title], 1) if row and line not in skipped}
    mark = Marks.of(options.comment, tags_are_labels=options.comment is None).line
    comments = {line: "\t".join(row) for line, row in rows.items() if mark.match(row[0])}
    cells = Cells.of_rows({line: row for line, row in rows.items() if line not in comments})
    return replace(cells, comments=comments)


def _find(wanted: str, sheets: list[str], name: str) -> str:
    alike = [title for title in sheets if title.strip().casefold() == wanted.strip().casefold()]
    if not alike:
        raise choose(f"{name} has no sheet {wanted!r}, but has these", "sheet", sheets)
    return wanted if wanted in sheets else alike[0]


def _rows(sheet: Any) -> list[list[str]]:
    rows = [list(map(_text, row)) for row in sheet.to_python(skip_empty_area=False, preserve_errors=True)]
    # A label that is merged down several rows belongs to each of them.
    for (top, left), (bottom, right) in sheet.merged_cell_ranges or ():
        if left == right and top < len(rows) and left < len(rows[top]):
            for row in rows[top + 1 : bottom + 1]:
                row[left] = rows[top][left]
    return rows


def _text(cell: Any) -> str:
    match cell:
        case str():
            return plain_text(cell)
        case float():
            return repr(cell).removesuffix(".0")
        case datetime.timedelta():
            minutes, seconds = divmod(round(cell.total_seconds(), 3), 60)
            return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}"
        case int() | datetime.date() | datetime.time():
            return str(cell)
    return cell.value  # an error, such as #DIV/0!


def _holds_table(rows: list[list[str]], of_numbers: bool) -> bool:
    if not of_numbers:
        return sum(sum(map(bool, row)) > 1 for row in rows[:1000]) > 1
    values = Counter(position for row in rows[:1000] for position, cell in enumerate(row[:50]) if is_value(cell))
    return max(values.values(), default=0) > 2 or values.total() > 10


def _check_xlsx(content: bytes, name: str) -> dict[str, list[str]]:
    """Refuse a workbook that is too large, and give each sheet's cells whose formulas have no result."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        check_size(name, sum(part.file_size for part in archive.infolist()))
        if "xl/workbook.xml" not in archive.namelist():
            return {}
        book = archive.read("xl/workbook.xml")
        relations = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        targets = {relation.get("Id"): relation.get("Target", "") for relation in relations}
        uncomputed = {}
        for sheet in ElementTree.fromstring(book).iterfind(".//{*}sheet"):
            target = next(targets[value] for key, value in sheet.items() if key.endswith("}id"))
            xml = archive.read(posixpath.join("xl", target).lstrip("/"))
            _check_extent(xml, name)
            uncomputed[sheet.get("name", "")] = _uncomputed(xml, placeholders=b'fullCalcOnLoad="1"' in book)
    return uncomputed


def _check_extent(xml: bytes, name: str) -> None:
    """One stray cell far from the table would make the grid enormous."""
    if extent := re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', xml[:5000]):
        columns = sum(26**power * (letter - ord("@")) for power, letter in enumerate(reversed(extent[1])))
        if columns * int(extent[2]) > MOST_CELLS:
            raise InputError(f"A sheet of {name} spans over {MOST_CELLS:,} cells; copy the table to a new workbook.")


def _uncomputed(xml: bytes, *, placeholders: bool) -> list[str]:
    """Programs that cannot compute leave no result, or store 0 for every one and ask for a recalculation."""
    formulas = FORMULA.findall(xml)
    all_zero = placeholders and {result for _, result in formulas} == {b"0"}
    unknown = (cell for cell, result in formulas if all_zero or not (result or b't="str"' in cell))
    return [place[1].decode() for cell in unknown if (place := re.search(rb'\br="(\w+)"', cell))]
