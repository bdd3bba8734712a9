"""The shortcut for long tables gives what the careful way gives, whatever lies in the middle of the file."""

import numpy as np
import pandas as pd
import pytest

from tipwatch import files
from tipwatch.core.errors import InputError
from tipwatch.files.tables import long

VALUES = np.random.default_rng(1).normal(5, 1, 4000).round(2)
ROWS = [f"{step},{value}" for step, value in enumerate(VALUES)]
LABELLED = [f"site {step % 2},{step // 2},7,{value}" for step, value in enumerate(VALUES)]


def with_line(line, rows=ROWS, header="step,x"):
    return "\n".join([header, *rows[:2000], *[line] * (line is not None), *rows[2001:]]) + "\n"


def labelled(line):
    return with_line(line, LABELLED, "site,step,plot,x")


CLEAN = with_line(None)
SHORTCUT = [
    CLEAN,
    CLEAN.replace("\n", "\r\n"),
    "Survey\n\n" + CLEAN.replace(",", ";").replace(".", ",") + "Total;5\nSource: us\n",
    "# Missing value: -9.99\n" + with_line("2000,-9.99").replace(",", " "),
    "\n".join(["x", *map(str, VALUES[:2000]), "", *map(str, VALUES[2000:])]),
    *map(with_line, ["2000,", "2000,NA", '"2000", 5', "2000,-1", ",5"]),
    *map(labelled, [" site 0 ,1000,007,1", '"site, 0",1000,7,1', "NA,1000,7,1"]),
]
CAREFUL = [
    *map(
        with_line,
        ["# 2000,5", "step,x", "Hiatus", "2000", "2000,1,5", "2000,<1", "2000,inf", '2000,"1,234"', "2000,5%"],
    ),
    *map(labelled, ["#site 0,1000,7,1", "Remark,,,", '"site\n0",1000,7,1', "site\u00a00,1000,7,1", "site 0,1000,7"]),
    with_line("2000,").replace(",", " "),
    with_line("2000;1.5", [row.replace(",", ";").replace(".", ",") for row in ROWS], "step;x"),
]


def outcome(read, path):
    try:
        return read(path)
    except InputError as error:
        return str(error)


@pytest.mark.parametrize("case", range(len(SHORTCUT + CAREFUL)))
def test_both_ways_agree(tmp_path, monkeypatch, case):
    path = tmp_path / "long.csv"
    path.write_bytes((SHORTCUT + CAREFUL)[case].encode())
    expected = [outcome(read, path) for read in (files.read_table, files.read_series)]
    tables, extended = [], long.extended
    monkeypatch.setattr(long, "FEWEST_BYTES", 0)
    monkeypatch.setattr(long, "extended", lambda *arguments: tables.append(extended(*arguments)) or tables[-1])
    for read, careful in zip((files.read_table, files.read_series), expected, strict=True):
        found = outcome(read, path)
        if isinstance(careful, str):
            assert found == careful
        else:
            pd.testing.assert_frame_equal(pd.DataFrame(found), pd.DataFrame(careful), check_exact=True)
            assert found.attrs == careful.attrs
    assert (tables[0] is not None) == (case < len(SHORTCUT))
