import numpy as np
import pandas as pd
import pytest

from tipwatch.abm.populations import as_table, following_times
from tipwatch.core.errors import InputError


@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(1900, 1960, 2, name="year"),
        pd.Index(np.arange(2000, 2030) / 10),
        pd.DatetimeIndex(pd.date_range("2001-01-31", periods=30, freq="ME").tolist()),
        pd.DatetimeIndex([f"{2000 + month // 12}-{month % 12 + 1}-15" for month in range(30)]),
        pd.date_range("2001-03-10", periods=30, freq="D", tz="Europe/Vienna"),
        pd.period_range("2001", periods=30, freq="Q"),
        pd.period_range("2001", periods=30, freq="2M"),
        pd.timedelta_range("0s", periods=30, freq="90s"),
    ],
)
def test_even_times_are_accepted_and_continued(index):
    table = as_table(pd.Series(range(20), index=index[:20]))
    assert following_times(table.index, 10).tolist() == index[20:].tolist()


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (pd.Series([1, 2, 3, 4], index=[0, 1, 3, 4]), "uneven or have a gap: 1 to 3"),
        (pd.Series(1, index=pd.date_range("2001", periods=40).delete(9)), "uneven or have a gap: 2001-01-09"),
        (pd.Series([1, 2, 3], index=[3, 2, 1]), "backwards"),
        (pd.Series([1, 2, 3], index=pd.Index([1, 2, 3], name="years BP")), "backwards"),
        (pd.Series([1, 2, 3], index=[1, 2, 2]), "each time once"),
        (pd.Series([1, 2, 3], index=list("abc")), "not times"),
        (pd.Series([1, 2], index=pd.MultiIndex.from_tuples([(0, 0), (0, 1)])), "one series"),
        (pd.DataFrame({"x": [1, None, 3]}), "'x' has a gap .* at 1"),
        (pd.DataFrame({"x": [1, 2], "site": ["a", "b"]}), "'site' does not hold numbers"),
        (pd.DataFrame(), "empty"),
        ("table.csv", "give a DataFrame"),
    ],
)
def test_unusable_tables_name_the_cause(data, message):
    with pytest.raises(InputError, match=message):
        as_table(data)
