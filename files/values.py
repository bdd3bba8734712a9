"""Giving a column of text its meaning: numbers, dates or missing values, as people write them."""

import re
import unicodedata
from collections.abc import Iterable

import numpy as np
import pandas as pd

from tipwatch.core.errors import InputError

MISSING = (
    *("", "na", "n/a", "n.a.", "nan", "-nan", "nat", "null", "none", "nil", "missing", "nd", "n.d.", "<na>", r"\n"),
    *("-", "--", "---", "–", "—", ".", "..", "?", "#n/a", "#na", "#div/0!", "#value!", "#num!", "#null!", "#ref!"),
)
EXPONENT = r"(?:[eEdD][-+]?\d+)?"
NUMBER = {
    ".": rf"[-+]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[, ']\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}})(?:\.\d*)?|\.\d+){EXPONENT}",
    ",": rf"[-+]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[. ']\d{{3}})+)(?:,\d*)?|,\d+){EXPONENT}",
}
CLOCK = r"\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)?"
YEAR_FIRST = r"\d{4}[-/.]\d{1,2}[-/.]\d{1,2}(?:[T ].*)?|\d{4}[-/]\d{1,2}|\d{4}-?Q[1-4]"
YEAR_LAST = r"(\d{1,2})([-/.])(\d{1,2})[-/.](\d{4}|\d\d)((?:,? .*)?)"
MONTH_STEMS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
MONTH = rf"(?i:{MONTH_STEMS})[a-zA-Z]*\.?"
IN_WORDS = (
    rf"(?:\w+,? )?(?:\d{{1,2}}\w*[- ]{MONTH},?[- ]|{MONTH} \d{{1,2}}\w*,? )\d{{2,4}}(?:,? .*)?"
    rf"|(?:{MONTH}[- ]|\d\d?/)\d{{4}}"
)
SHORT_MONTH = rf"(?i:{MONTH_STEMS})-\d\d"
DATE = f"(?:{YEAR_FIRST}|{YEAR_LAST}|{IN_WORDS}|{SHORT_MONTH}|{CLOCK})"


def is_missing(text: pd.Series) -> pd.Series:
    """Which cells spell a missing value."""
    return text.str.lower().isin(MISSING)


def is_number(text: pd.Series) -> pd.Series:
    """Which cells are numbers, under either decimal mark."""
    return _bare(text).str.fullmatch(f"(?:{NUMBER['.']}|{NUMBER[',']}|[-+]?(?i:inf|infinity))").astype(bool)


def is_date(text: pd.Series) -> pd.Series:
    """Which cells look like dates or times of day."""
    return text.str.fullmatch(DATE).astype(bool)


def _bare(text: pd.Series) -> pd.Series:
    """Numbers without their typography: a percent or currency sign, special minus signs and spaces, and brackets."""
    if not text.str.contains(r"[^-+.,\deE]").any():
        return text
    swaps = {
        "[−–]": "-",
        "[\u00a0\u202f\u2009]": " ",
        "’": "'",
        r"^'|[$€£¥] ?| ?[%$€£¥]$": "",
        r"^\(([\d.,]+)\)$": r"-\1",
        "^(?i:true)$": "1",
        "^(?i:false)$": "0",
    }
    for pattern, plain in swaps.items():
        text = text.str.replace(pattern, plain, regex=True)
    return text


def decimal_mark(columns: Iterable[pd.Series]) -> str | None:
    """The decimal mark that the cells prove, if they prove just one. 1,234 proves nothing; 1,23 does."""
    proved = set()
    for text in map(_bare, columns):
        point, comma = (text.str.fullmatch(pattern) for pattern in NUMBER.values())
        proved |= {mark for mark, only in ((".", point & ~comma), (",", comma & ~point)) if only.any()}
    return proved.pop() if len(proved) == 1 else None


def to_numbers(text: pd.Series, *, decimal: str | None, usual: str | None, delimiter: str | None) -> pd.Series:
    """A column as floats. `decimal` is the user's word on the mark, and `usual` what the rest of the file proves."""
    present = _bare(text[~is_missing(text)])
    if (endless := present.str.fullmatch(r"[-+]?(?i:inf|infinity)")).any():
        raise cell_error(text, endless, "is infinite; correct it, or leave the cell empty")
    mark = decimal or decimal_mark([present]) or usual
    if mark is None:
        commas, points = present.str.contains(",", regex=False), present.str.contains(".", regex=False)
        either = present.str.fullmatch(NUMBER["."]) & present.str.fullmatch(NUMBER[","])
        # Semicolons usually come with decimal commas. A bare 987 beside 1.234 hints at thousands in any locale.
        unlikely = points if delimiter == ";" else commas
        hinted = delimiter in (";", "\t") and present.str.fullmatch(r"-?\d{3}").any()
        doubtful = commas | points if hinted else unlikely
        if doubtful.any() and either.all():
            raise cell_error(text, doubtful, "may have a decimal mark or a thousands separator; give the decimal mark")
        mark = "," if commas.sum() > points.sum() else "."
    if (wrong := ~present.str.fullmatch(NUMBER[mark]) | present.str.contains("[^ -~]")).any():
        other_mark = any(re.fullmatch(form, present[wrong].iloc[0], re.ASCII) for form in NUMBER.values())
        like = " like the column's others (their decimal marks differ)" if other_mark else ""
        raise cell_error(text, wrong, f"is not a number{like}; correct it, or leave the cell empty")
    if present.str.contains("[, 'dD]" if mark == "." else "[., 'dD]").any():
        present = present.str.replace("[, ']" if mark == "." else "[. ']", "", regex=True)
        present = present.str.replace(",", ".").str.replace("[dD]", "e", regex=True)
    numbers = present.astype("float64[pyarrow]").astype(float)
    percent = text[present.index].str.endswith("%").astype(bool)
    if percent.any() and (plain := ~percent & (numbers != 0)).any():
        raise cell_error(text, plain, "has no % sign, as others in the column have; write them all alike")
    return numbers.where(~percent, numbers / 100).reindex(text.index)


def to_dates(text: pd.Series, *, dayfirst: bool | None) -> pd.Series:
    """A column as dates, or as durations if it holds only times of day."""
    present = text[~is_missing(text)]
    if (wrong := ~is_date(present)).any():
        raise cell_error(text, wrong, "is not a date; write dates as 2019-07-20")
    if present.str.fullmatch(CLOCK).all():
        return pd.to_timedelta(present.where(present.str.count(":") == 2, present + ":00")).reindex(text.index)
    if (short := present.str.fullmatch(SHORT_MONTH)).any():
        return _short_months(present, short).reindex(text.index)
    numeric = present.str.fullmatch(YEAR_LAST).astype(bool)
    readings = [_parse(present)] if not numeric.any() else _both_ways(present, numeric, dayfirst)
    best = min(readings, key=lambda dates: dates.isna().sum())
    if best.hasnans:
        raise cell_error(text, best.isna(), "is not a date like the column's others; write dates as 2019-07-20")
    if not any(dates.hasnans for dates in readings) and (differ := readings[0] != readings[-1]).any():
        raise cell_error(text, differ, "may give the day or the month first; say which (--day-first or --month-first)")
    if not present.str.contains(r"\d{4}").all() and np.ptp(best.dt.year) > 60:
        raise cell_error(text, best == best.max(), "has a two-digit year that may be in either century; write all four")
    return best.reindex(text.index)


def _short_months(text: pd.Series, short: pd.Series) -> pd.Series:
    """Jan-20 is a spreadsheet's January 2020 if the column runs in order through a new year, as days would not."""
    if short.all():
        dates = pd.to_datetime(text, format="%b-%y")
        distinct = dates.drop_duplicates().dt
        steps = np.diff(12 * distinct.year + distinct.month)
        near, new_year = np.abs(steps) < 12, np.diff(distinct.year) != 0
        if (near & new_year).any() and near.mean() > 0.5 and len(set(np.sign(steps))) == 1:
            return dates
    raise cell_error(text, short, "may give a day or a year, of either century; write the year in full, as 2020-01")


def _both_ways(text: pd.Series, numeric: pd.Series, dayfirst: bool | None) -> list[pd.Series]:
    parts = text[numeric].str.extract(f"^{YEAR_LAST}$")
    first, mark, second, year, rest = (parts[column] for column in parts)
    year = year.where(year.str.len() == 4, ("20" + year).where(year < "69", "19" + year))
    if dayfirst is None and (mark == ".").all():
        dayfirst = True
    orders = [(second, first)] * (dayfirst is not False) + [(first, second)] * (dayfirst is not True)
    readings = []
    for month, day in orders:
        dates = _parse(text.mask(numeric, year + "-" + month + "-" + day + rest.str.lstrip(",")))
        # The lenient parser would swap a month above 12 with the day.
        readings.append(dates.mask((month.astype(int) > 12).reindex(text.index, fill_value=False)))
    return readings


def _parse(text: pd.Series) -> pd.Series:
    offsets = text.str.contains(r":\d\d(?:\.\d+)? ?(?:Z|UTC|[-+]\d\d(?::?\d\d)?)$")
    # Local midnights stay a day apart, whatever their offsets; other times compare in UTC.
    clocks = text.str.extract(f"({CLOCK})")[0] if offsets.any() else None
    if clocks is not None and clocks.nunique() == 1:
        text, offsets = text.str.replace(rf"({CLOCK}).*", r"\1", regex=True), offsets & False
    dates = pd.to_datetime(text, format="ISO8601", errors="coerce", utc=offsets.any())
    return pd.to_datetime(text, format="mixed", errors="coerce", utc=offsets.any()) if dates.hasnans else dates


def packed_dates(numbers: pd.Series) -> pd.Series:
    """Times such as 20190720, 201907 or week 201952 as dates, since they are not evenly spaced as numbers."""
    if (numbers % 1 != 0).any():
        return numbers
    forms = {"%Y%m%d": ""} if numbers.between(1700_01_01, 2200_12_31).all() else {}
    if numbers.between(1700_01, 2200_53).all():
        forms = {"%Y%m": ""} | ({"%G%V%u": "1"} if (numbers // 100).nunique() > 1 else {})
    for form, weekday in forms.items():
        dates = pd.to_datetime(numbers.astype(int).astype(str) + weekday, format=form, errors="coerce")
        if not dates.hasnans:
            return dates
    return numbers


def lookalikes(labels: Iterable[object]) -> tuple[str, str] | None:
    """Two of the distinct labels that differ only in case, typography or a full stop."""
    first_spelling: dict[str, str] = {}
    for label in labels:
        if isinstance(label, str):
            other = first_spelling.setdefault(unicodedata.normalize("NFKC", label).casefold().rstrip("."), label)
            if other != label:
                return other, label
    return None


def cell_error(text: pd.Series, wrong: pd.Series, problem: str) -> InputError:
    """The error for the first `wrong` cell of a column that is indexed by line."""
    line = wrong.astype(bool).idxmax()
    return InputError(f"Line {line}, column {text.name!r}: {str(text[line])[:60]!r} {problem}.")


def words(name: object) -> list[str]:
    """The lower-case words of a column's name, however they are joined."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z][a-z])|(?<=[a-z]{2})(?=[A-Z]{2})", " ", str(name)).lower())


def squashed(name: object) -> str:
    """A column's name without its case, spacing or punctuation."""
    return "".join(words(name))
