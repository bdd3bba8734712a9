"""Telling a table's title, header, data and footer apart."""

import numpy as np
import pandas as pd

from tipwatch.core.errors import InputError
from tipwatch.files import values
from tipwatch.files.cells import Cells, header_in_comment

MOST_TITLE_ROWS, MOST_FOOTER_ROWS = 100, 10
MEASURED = r"[<>≤≥~] ?\d|[-+]?\d*[.,]\d"
SUMMARY_ROW = r"(?i)(?:grand )?(?:totals?|sum|mean|average)\b.*"


def find_header(rows: pd.DataFrame) -> tuple[int, pd.Series | None]:
    """The position of the first row of data, and the header above it, if there is one.

    A header is told by its text above a column of numbers or dates. With no such column it is the first full row.
    """
    top, sample = rows.iloc[:MOST_TITLE_ROWS], spread(rows.iloc[min(len(rows) // 2, MOST_TITLE_ROWS) :])
    filled = (top != "").sum(axis=1).to_numpy()
    usual = (sample != "").sum(axis=1).median()
    typed = [column for column in sample.columns[:50] if kind_of(sample[column]) in ("number", "date")]
    if not typed:
        first = int(np.argmax(filled >= usual))
        return first + 1, rows.iloc[first]
    is_value = top[typed].apply(lambda column: values.is_number(column) | values.is_date(column)).to_numpy()
    is_word = ~is_value & ~top[typed].apply(values.is_missing).to_numpy()
    is_data = is_value.any(axis=1) & ~is_word.any(axis=1)
    start = int(np.argmax(is_data)) if is_data.any() else len(top)
    # A title block may hold lines such as "Year,2020"; the header then follows a break, or has words throughout.
    after_break = np.diff(top.index, prepend=0) > 1
    for later in np.flatnonzero(is_word.all(axis=1) & (filled >= usual) & (after_break | (len(typed) > 1))):
        if 0 < is_data[:later].sum() <= 5 and later < len(rows) / 2:
            start = int(later) + 1
    # A first row with a bad cell, such as "1,<0.1", is still data: reading it will name the fault.
    measured = top[typed].apply(lambda column: column.str.match(MEASURED)).any(axis=1).to_numpy() | is_value[:, 0]
    while 0 < start <= len(top) and measured[start - 1] and filled[start - 1] >= usual:
        start -= 1
    # So is a row of mostly values, such as "one,0,5", straight under a full row of words.
    if 1 < start <= len(top) and is_value[start - 1].mean() > 0.5 and is_word[start - 2].all():
        start -= 1
    above = [row for row in range(start) if filled[row] >= min(usual, filled[start:].max(initial=0)) - 1]
    named = [row for row in above if filled[row] > 1 or usual <= 2]
    if not named:
        # pandas writes the names of unnamed columns as 0, 1, 2, after an empty cell above the index.
        cells = list(rows.iloc[start]) if start < len(rows) else []
        numbered = cells == ["", *map(str, range(len(cells) - 1))] or (
            len(cells) > 2 and cells == list(map(str, range(len(cells))))
        )
        return (start + 1, rows.iloc[start]) if numbered else (start, None)
    best = max(named, key=lambda row: (not _is_units(top.iloc[row]), filled[row] >= usual, is_word[row].sum() > 0, row))
    # Under the header, a row of words gives units; a row of gaps is data.
    under = (row for row in range(best + 1, start) if not _is_units(top.iloc[row]))
    start = next((row for row in under if is_value[row].any() or not is_word[row].any()), start)
    return start, rows.iloc[best]


def _is_units(row: pd.Series) -> bool:
    if len(row) > 1 and row.isin(["", "-"]).all():
        return True
    return bool(row.str.fullmatch(r"|[(\[].*[)\]]|[-=_: ]{3,}|%|s|°.|\w{1,4}/\w{1,3}").all())


def without_repeats(body: pd.DataFrame, header: pd.Series) -> pd.DataFrame:
    """The rows less any that repeat the header, as where files were joined."""
    return body[np.logical_or.reduce([(body[column] != name).to_numpy(bool) for column, name in header.items()])]


def without_footer(body: pd.DataFrame, header: pd.Series | None, notes: list[str]) -> pd.DataFrame:
    """The rows less any repeats of the header, and less the totals and remarks at the end."""
    if header is not None and len(body):
        body = without_repeats(body, header)
    sample, tail = spread(body), body.iloc[-MOST_FOOTER_ROWS:]
    typed = [column for column in body.columns[:50] if kind_of(sample[column]) in ("number", "date")]
    if not typed:
        return body
    has_value = tail[typed].apply(lambda column: values.is_number(column) | values.is_date(column)).any(axis=1)
    label = tail.iloc[:, 0]
    # A label that comes again, such as "total phosphorus" in a long table, is no total.
    is_total = label.str.fullmatch(SUMMARY_ROW) & ~body.iloc[-1000:, 0].duplicated(keep=False)[label.index]
    worded = ~values.is_missing(label)
    is_remark = ~has_value & worded & ((tail != "").sum(axis=1) == 1)
    footer = np.logical_and.accumulate((is_remark | is_total).to_numpy(bool)[::-1]).sum()
    if footer:
        notes.append(f"The footer from line {body.index[-footer]} on was left out.")
    return body.iloc[: len(body) - footer]


def line_up(body: pd.DataFrame, header: pd.Series | None, cells: Cells) -> tuple[pd.DataFrame, list[str] | None]:
    """The columns in use and their names. A row with too many fields, or too few between spaces, is refused."""
    used = (body != "").to_numpy(bool)
    widths = used.shape[1] - used[:, ::-1].argmax(axis=1)
    usual = int(np.bincount(widths).argmax())
    names = None if header is None else list(header)
    while names and not names[-1]:
        names.pop()
    if names and len(names) == usual - 1 and cells.delimiter != "," and body.iloc[0, 0] == "1" and names[0]:
        names.insert(0, "")  # R writes no name above its row names
    if names and len(names) == 1 < usual:
        names = None  # a title
    width = max(usual, len(names or ())) if cells.delimiter != " " else usual
    if names is None and cells.delimiter != " " and (widths > usual).mean() > 0.05:
        width = widths.max()
    if cells.delimiter == " " and names is not None and len(names) != width:
        if width > 1 and len(names) > 1:
            raise InputError(
                f"Line {header.name} has {len(names)} names for {width} columns; "  # type: ignore[union-attr]
                "put names that have spaces in quotes, or start a title with #."
            )
        names = None
    if cells.delimiter is not None:
        expected = len(names) if names and len(names) < width and cells.delimiter == "," else width
        if (wrong := (widths != width) if cells.delimiter == " " else (widths > expected)).any():
            raise InputError(
                f"Line {body.index[wrong.argmax()]} has {widths[wrong.argmax()]} fields where {expected} are expected; "
                "check it for a stray delimiter, a decimal comma or a value that is left out."
            )
    else:
        width = max(width, widths.max())
    names = header_in_comment(cells, width) if names is None else (names + [""] * width)[:width]
    kept = [position for position in range(width) if used[:, position].any() or (names and names[position])]
    return body.iloc[:, kept], names and [names[position].lstrip("#") or names[position] for position in kept]


def kind_of(text: pd.Series) -> str:
    """What most of the cells are: "number", "date", "text" or "empty"."""
    present = text[~values.is_missing(text)]
    if present.empty:
        return "empty"
    if values.is_number(present).mean() >= 0.5:
        return "number"
    return "date" if values.is_date(present).mean() >= 0.5 else "text"


def spread(rows: pd.DataFrame) -> pd.DataFrame:
    """Some hundred rows from all over a table."""
    return rows.iloc[:: 1 + 2 * (len(rows) // 1000)]
