"""How numbers, dates and gaps are spelt, and so what kind of thing a cell or a column holds."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from typing import Literal

import numpy as np
import pandas as pd

from tipwatch.files.refusals import Cure, ReadingError, leave_out

type Kind = Literal["number", "date", "text", "empty"]

GAPS = {
    *("", "na", "n/a", "n.a.", "nan", "-nan", "nat", "null", "none", "nil", "missing", "nd", "n.d.", "<na>", r"\n"),
    *("-", "--", "---", "–", "—", ".", "..", "...", "?", ":"),
    *("#n/a", "#na", "#div/0!", "#value!", "#num!", "#null!", "#ref!"),
    *("*" * width for width in range(1, 13)),  # Fortran fills a field with stars
}
EXPONENT = r"(?:[eEdD][-+]?\d+)?"
NUMBER = {
    ".": rf"[-+]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[, ']\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}})(?:\.\d*)?|\.\d+){EXPONENT}",
    ",": rf"[-+]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[. ']\d{{3}})+)(?:,\d*)?|,\d+){EXPONENT}",
}
INFINITE = r"[-+]?(?i:inf|infinity)"
# A number's typography, and its plain form.
TYPOGRAPHY = {
    "[−–－]": "-",
    "[\u202f\u2009]": " ",
    "’": "'",
    r"^'|[$€£¥] ?| ?[%$€£¥]$": "",
    r"^\(([\d.,]+)\)$": r"-\1",
    r"^([\d.,]+)-$": r"-\1",
    "^(?i:true)$": "1",
    "^(?i:false)$": "0",
}
FULL_WIDTH = {ord("！") + offset: ord("!") + offset for offset in range(94)}

CLOCK = r"\d{1,4}:\d\d(?::\d\d(?:\.\d+)?)?"
YEAR_FIRST = r"\d{4}[-/.]\d{1,2}[-/.]\d{1,2}(?:[T ].*)?|\d{4}[-/]\d{1,2}|\d{4}[- ]?Q[1-4]|\d{4}M\d\d"
YEAR_LAST = r"(\d{1,2})([-/.])(\d{1,2})[-/.](\d{4}|\d\d)((?:,? .*)?)"
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
MONTH = rf"(?i:{'|'.join(MONTHS)})[a-zA-Z]*\.?"
IN_WORDS = (
    rf"(?:\w+,? )?(?:\d{{1,2}}\w*[- ]{MONTH},?[- ]|{MONTH} \d{{1,2}}\w*,? )\d{{2,4}}(?:,? .*)?"
    rf"|(?:{MONTH}[- ]|\d\d?/)\d{{4}}"
)
SHORT_MONTH = rf"(?i:{'|'.join(MONTHS)})-\d\d"
DATE = f"(?:{YEAR_FIRST}|{YEAR_LAST}|{IN_WORDS}|{SHORT_MONTH}|{CLOCK})"

_ANY_NUMBER = re.compile(f"{NUMBER['.']}|{NUMBER[',']}|{INFINITE}")
_DATE = re.compile(DATE)


def plain_number(cell: str) -> str:
    """A number without a percent or currency sign, special minus signs and spaces, or an accountant's brackets."""
    if not _ANY_NUMBER.fullmatch(cell):
        for pattern, plain in TYPOGRAPHY.items():
            cell = re.sub(pattern, plain, cell)
    return cell.translate(FULL_WIDTH)


@lru_cache(maxsize=10_000)
def cell_kind(cell: str) -> Kind:
    """What one cell holds. A gap is "empty" however it is spelt."""
    if cell.removeprefix("-").replace(".", "", 1).isdecimal():
        return "number"
    if cell.lower() in GAPS:
        return "empty"
    if _DATE.fullmatch(cell):
        return "date"
    return "number" if _ANY_NUMBER.fullmatch(plain_number(cell)) else "text"


def is_value(cell: str) -> bool:
    """Whether a cell is a number or a date."""
    return cell_kind(cell) in ("number", "date")


def column_kind(cells: Iterable[str]) -> Kind:
    """What most of the cells hold, gaps aside."""
    kinds = Counter(map(cell_kind, cells))
    present = kinds.total() - kinds["empty"]
    if not present:
        return "empty"
    return "number" if 2 * kinds["number"] >= present else "date" if 2 * kinds["date"] >= present else "text"


def is_gap(text: pd.Series) -> np.ndarray:
    """Which cells spell a missing value."""
    return text.str.lower().isin(GAPS).to_numpy(bool)


def month_number(name: str) -> int | None:
    """From 1 to 12, for a month's English name or its first letters."""
    return MONTHS.index(name[:3].lower()) + 1 if re.fullmatch(MONTH, name) else None


def spread(length: int, start: int = 0) -> np.ndarray:
    """A mask of some hundred rows from all over a table. The step is odd, so that rows which alternate are all met."""
    mask = np.zeros(length, bool)
    mask[start :: 1 + 2 * ((length - start) // 400)] = True
    return mask


def lookalikes(labels: Iterable[object]) -> tuple[str, str] | None:
    """Two of the distinct labels that differ only in case, typography or a full stop."""
    first_spelling: dict[str, str] = {}
    for label in labels:
        if isinstance(label, str):
            other = first_spelling.setdefault(unicodedata.normalize("NFKC", label).casefold().rstrip("."), label)
            if other != label:
                return other, label
    return None


def cell_error(text: pd.Series, wrong: np.ndarray | pd.Series, problem: str, *cures: Cure) -> ReadingError:
    """The refusal of the first `wrong` cell of a column that is indexed by line."""
    position = int(np.argmax(np.asarray(wrong, bool)))
    line, cell = text.index[position], text.iloc[position]
    cell = f"{cell:.15g}" if isinstance(cell, float) else str(cell)
    cause = f"Line {line}, column {text.name!r}: {cell[:60]!r} {problem}"
    return ReadingError(cause, *cures or (Cure("correct it"), leave_out(line)))
