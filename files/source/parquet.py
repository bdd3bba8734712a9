"""A Parquet file as columns."""

import io

import pandas as pd

from tipwatch.core.errors import InputError
from tipwatch.files.refusals import parsing
from tipwatch.files.seals import check_seal
from tipwatch.files.source.limits import MOST_CELLS


def read_parquet(content: bytes, name: str) -> pd.DataFrame:
    """The table with its index as columns, anything but numbers and dates as text, and rows counted from 1."""
    from pyarrow import parquet

    check_seal(content, name)
    with parsing(name, "Parquet"):
        size = parquet.read_metadata(io.BytesIO(content))
        if size.num_rows * size.num_columns > MOST_CELLS:
            raise InputError(f"{name} holds over {MOST_CELLS:,} cells; save only the part that you need.")
        table = pd.read_parquet(io.BytesIO(content), page_checksum_verification=True)
    if table.empty:
        raise InputError(f"{name} is empty; give a file with data in it.")
    if any(table.index.names) or not table.index.equals(pd.RangeIndex(len(table))):
        table = table.reset_index(allow_duplicates=True)
    columns = {position: _plain(column) for position, (_, column) in enumerate(table.items())}
    return pd.DataFrame(columns, copy=False).set_axis(list(map(str, table)), axis=1).set_axis(range(1, len(table) + 1))


def _plain(column: pd.Series) -> pd.Series:
    kind = column.dtype
    if isinstance(kind, pd.PeriodDtype):
        return column.dt.start_time
    if kind.kind not in "biufMm":
        return column.astype("str").fillna("").str.strip()
    if isinstance(kind, pd.ArrowDtype) and kind.kind in "Mm":
        return pd.Series(pd.DatetimeIndex(column) if kind.kind == "M" else pd.TimedeltaIndex(column))
    return column
