"""A column of text as numbers."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute

from tipwatch.files.refusals import Cure, ReadingError, leave_out
from tipwatch.files.values.spellings import (
    FULL_WIDTH,
    GAPS,
    INFINITE,
    NUMBER,
    TYPOGRAPHY,
    cell_error,
    is_gap,
    plain_number,
    spread,
)

ONES = str.maketrans("23456789", "11111111")
USUAL_GAPS = sorted({spell(gap) for gap in GAPS for spell in (str.lower, str.upper, str.title)})


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark that the cells prove, if they prove just one. 1,234 proves nothing; 1,23 does."""
    proved = set()
    # Only the places of the digits matter, and whether the first is 0.
    for cell in map(plain_number, {cell.translate(ONES) for cell in cells if "." in cell or "," in cell}):
        marks = [mark for mark, pattern in NUMBER.items() if re.fullmatch(pattern, cell)]
        if len(marks) == 1:
            proved.add(marks[0])
    return proved.pop() if len(proved) == 1 else None


def to_numbers(text: pd.Series, *, decimal: str | None, usual: str | None, delimiter: str | None) -> pd.Series:
    """A column as floats. `decimal` is the user's word on the mark, and `usual` what the rest of the file proves."""
    mark = decimal or decimal_mark(pa.array(text).filter(pa.array(spread(len(text)))).to_pylist()) or usual
    numbers = _if_plain(pa.array(text), mark or ("." if delimiter not in (";", "\t") else None))
    if numbers is None:
        numbers = _as_people_write(text, decimal, usual, delimiter)
    return finite(pd.Series(numbers, text.index, name=text.name, copy=False))


def finite(numbers: pd.Series) -> pd.Series:
    """The numbers, once it is sure that none is infinite."""
    if (endless := np.isinf(numbers.to_numpy())).any():
        raise cell_error(numbers, endless, "is infinite")
    return numbers


def whole_if_possible(numbers: pd.Series) -> pd.Series:
    """Integers, if that loses nothing."""
    if (floats := numbers.to_numpy()).dtype.kind == "i":
        return numbers
    if not -(2**53) < floats.min(initial=0) <= floats.max(initial=0) < 2**53:  # false too if any is NaN
        return numbers
    wholes = numbers.astype(np.int64)
    return wholes if np.array_equal(wholes, floats) else numbers


def _if_plain(cells: pa.Array, mark: str | None) -> np.ndarray | None:
    """Arrow's parser, which is some twenty times faster, if every cell is a gap or has only digits and the mark."""
    if mark != "." and compute.any(compute.match_substring(cells, ".")).as_py():
        return None
    if mark == ",":
        cells = compute.replace_substring(cells, ",", ".")
    for with_gaps in (False, True):
        if with_gaps:
            cells = compute.if_else(compute.is_in(cells, pa.array(USUAL_GAPS, cells.type)), None, cells)
        try:
            # In pieces, because Arrow reads on to the end of an array before it reports a cell that is no number.
            pieces = [cells.slice(start, 2**14).cast(pa.float64()) for start in range(0, len(cells), 2**14)]
        except pa.ArrowInvalid:
            continue
        return np.concatenate([np.empty(0), *(piece.to_numpy(zero_copy_only=False) for piece in pieces)])
    return None


def _as_people_write(text: pd.Series, decimal: str | None, usual: str | None, delimiter: str | None) -> np.ndarray:
    gaps = is_gap(text)
    written = text[~gaps]
    plain = written.str.translate(FULL_WIDTH) if written.str.contains("[０-９]").any() else written
    if plain.str.contains(r"[^-+.,\deE]|-$").any():
        for pattern, replacement in TYPOGRAPHY.items():
            plain = plain.str.replace(pattern, replacement, regex=True)
    if (endless := plain.str.fullmatch(INFINITE)).any():
        raise cell_error(written, endless, "is infinite")
    valid = {mark: (plain.str.fullmatch(form) & plain.str.isascii()).to_numpy(bool) for mark, form in NUMBER.items()}
    if (wrong := ~valid["."] & ~valid[","]).any():
        raise _not_a_number(written, wrong)
    proved = [mark for mark, fits in valid.items() if fits.sum() > min(map(np.sum, valid.values()))]
    mark = decimal or next(iter(proved), usual) or _unproved_mark(written, plain, valid, delimiter)
    if not valid[mark].all():
        raise cell_error(written, ~valid[mark], "is not a number like the column's others (their decimal marks differ)")
    plain = plain.str.replace("[, ']" if mark == "." else "[. ']", "", regex=True)
    found = plain.str.replace(",", ".").str.replace("[dD]", "e", regex=True).astype("float64[pyarrow]").to_numpy(float)
    percent = written.str.endswith("%").to_numpy(bool)
    if percent.any() and (bare := ~percent & (found != 0)).any():
        raise cell_error(written, bare, "has no % sign, as others in the column have", Cure("write them all alike"))
    numbers = np.full(len(text), np.nan)
    numbers[~gaps] = np.where(percent, found / 100, found)
    return numbers


def _not_a_number(written: pd.Series, wrong: np.ndarray) -> ReadingError:
    first = written[wrong].iloc[:1]
    as_gap = Cure("take it as a gap", "missing", first.tolist())
    return cell_error(written, wrong, "is not a number", Cure("correct it"), as_gap, leave_out(first.index[0]))


def _unproved_mark(written: pd.Series, plain: pd.Series, valid: dict[str, np.ndarray], delimiter: str | None) -> str:
    commas, points = (plain.str.contains(mark, regex=False).to_numpy(bool) for mark in ",.")
    # Semicolons usually come with decimal commas. A bare 987 beside 1.234 hints at thousands in any locale.
    unlikely = points if delimiter == ";" else commas
    hinted = delimiter in (";", "\t") and plain.str.fullmatch(r"-?\d{3}").any()
    doubtful = commas | points if hinted else unlikely
    if doubtful.any() and valid["."].all() and valid[","].all():
        cures = Cure("say that the decimal mark is a point", "decimal", "."), Cure("a comma", "decimal", ",")
        raise cell_error(written, doubtful, "may have a decimal mark or a thousands separator", *cures)
    return "," if commas.sum() > points.sum() else "."
