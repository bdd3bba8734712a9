"""A column of text, or of numbers, as dates."""

from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa

from tipwatch.files.refusals import Cure
from tipwatch.files.values.spellings import CLOCK, DATE, SHORT_MONTH, YEAR_LAST, cell_error, is_gap

AS_ISO = Cure("write dates as 2019-07-20")


def to_dates(text: pd.Series, *, dayfirst: bool | None) -> pd.Series:
    """A column as dates, or as durations if it holds only times of day."""
    with suppress(pa.ArrowInvalid):
        iso = pa.array(text).cast(pa.timestamp("us"))
        return pd.Series(iso.to_numpy(zero_copy_only=False), text.index, name=text.name, copy=True)
    distinct = text.drop_duplicates()
    distinct = distinct[~is_gap(distinct)]
    dates = _parse_distinct(distinct, dayfirst).array
    return pd.Series(dates.take(pd.Index(distinct).get_indexer(text), allow_fill=True), text.index, name=text.name)


def _parse_distinct(text: pd.Series, dayfirst: bool | None) -> pd.Series:
    if (wrong := ~text.str.fullmatch(DATE)).any():
        raise cell_error(text, wrong, "is not a date", AS_ISO)
    if text.str.fullmatch(CLOCK).all():
        return pd.to_timedelta(text.where(text.str.count(":") == 2, text + ":00"))
    if (short := text.str.fullmatch(SHORT_MONTH)).any():
        return _short_months(text, short)
    numeric = text.str.fullmatch(YEAR_LAST)
    readings = _both_ways(text, numeric, dayfirst) if numeric.any() else [_parse(text)]
    best = min(readings, key=lambda dates: dates.isna().sum())
    if best.hasnans:
        raise cell_error(text, best.isna(), "is not a date like the column's others", AS_ISO)
    if not any(dates.hasnans for dates in readings) and (differ := readings[0] != readings[-1]).any():
        cures = Cure("say that it is the day", "dayfirst", True), Cure("the month", "dayfirst", False)
        raise cell_error(text, differ, "may give the day or the month first", *cures)
    if not text.str.contains(r"\d{4}").all() and np.ptp(best.dt.year) > 60:
        problem = "has a two-digit year that may be in either century"
        raise cell_error(text, best == best.max(), problem, Cure("write all four"))
    return best


def _short_months(text: pd.Series, short: pd.Series) -> pd.Series:
    """Jan-20 is a spreadsheet's January 2020 if the column runs in order through a new year, as days would not."""
    if short.all():
        dates = pd.to_datetime(text, format="%b-%y")
        steps = np.diff(12 * dates.dt.year + dates.dt.month)
        near, new_year = np.abs(steps) < 12, np.diff(dates.dt.year) != 0
        if (near & new_year).any() and near.mean() > 0.5 and len(set(np.sign(steps))) == 1:
            return dates
    cure = Cure("write the year in full, as 2020-01")
    raise cell_error(text, short, "may give a day or a year, of either century", cure)


def _both_ways(text: pd.Series, numeric: pd.Series, dayfirst: bool | None) -> list[pd.Series]:
    text, numeric = text.reset_index(drop=True), numeric.to_numpy(bool)
    first, mark, second, year, rest = (
        text[numeric].str.replace(f"^{YEAR_LAST}$", f"\\{part}", regex=True) for part in range(1, 6)
    )
    year = year.where(year.str.len() == 4, ("20" + year).where(year < "69", "19" + year))
    if dayfirst is None and (mark == ".").all():
        dayfirst = True
    orders = [(second, first)] * (dayfirst is not False) + [(first, second)] * (dayfirst is not True)
    readings = []
    for month, day in orders:
        # The lenient parser would swap a month above 12 with the day.
        iso = (year + "-" + month + "-" + day + rest.str.lstrip(",")).where(month.astype(int) <= 12)
        readings.append(_parse(text.mask(numeric, iso)))
    return readings


def _parse(text: pd.Series) -> pd.Series:
    text = text.str.replace(r"^(\d{4})M", r"\1-", regex=True).str.replace(" Q", "Q")
    offsets = text.str.contains(r":\d\d(?:\.\d+)? ?(?:Z|UTC|[-+]\d\d(?::?\d\d)?)$").any()
    # Local midnights stay a day apart, whatever their offsets; other times compare in UTC.
    if offsets and text.str.extract(f"({CLOCK})")[0].nunique() == 1:
        text, offsets = text.str.replace(rf"({CLOCK}).*", r"\1", regex=True), False
    dates = pd.to_datetime(text, format="ISO8601", errors="coerce", utc=offsets)
    unread = (dates.isna() & text.notna()).any()
    return pd.to_datetime(text, format="mixed", errors="coerce", utc=offsets) if unread else dates


def packed_dates(numbers: pd.Series) -> pd.Series:
    """Times such as 20190720, 201907 or week 201952 as dates, since they are not evenly spaced as numbers."""
    if numbers.dtype.kind != "i":
        return numbers
    low, high = numbers.min(), numbers.max()
    forms = {"%Y%m%d": ""} if low >= 1700_01_01 and high <= 2200_12_31 else {}
    if low >= 1700_01 and high <= 2200_53:
        forms = {"%Y%m": ""} | ({"%G%V%u": "1"} if low // 100 < high // 100 else {})
    for form, weekday in forms.items():
        dates = pd.to_datetime(numbers.astype(str) + weekday, format=form, errors="coerce")
        if not dates.hasnans:
            return dates
    return numbers


def from_serial(days: pd.Series) -> pd.Series:
    """A spreadsheet's count of days as dates."""
    if (wrong := (days < 1) | (days > 100_000)).any():
        raise cell_error(days, wrong, "is not a spreadsheet's serial date", Cure("keep numbers", "serial_dates", False))
    return (pd.Timestamp("1899-12-30") + pd.to_timedelta(days, unit="D").dt.round("s")).dt.as_unit("us")


def from_parts(year: np.ndarray, month: np.ndarray | int, day: np.ndarray | int) -> np.ndarray:
    """Dates from the calendar's parts, with NaT where there is no such date."""
    valid = (year >= 1) & (year <= 9999) & (year % 1 == 0) & np.isin(month, range(1, 13)) & np.isin(day, range(1, 32))
    months = np.where(valid, 12 * (year - 1970) + month - 1, 0).astype(np.int64).astype("M8[M]")
    dates = months.astype("M8[D]") + np.where(valid, day - 1, 0).astype(np.int64).astype("m8[D]")
    return np.where(valid & (dates.astype("M8[M]") == months), dates, np.datetime64("NaT", "D")).astype("M8[us]")
