"""Reading a million rows or links, beside pandas on the clean file."""

import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from timing import print_table

from tipwatch import files

ROWS = 1_000_000


def seconds(call: Callable[[], Any], repeats: int) -> float:
    """The least processor time, not counting the freeing of the result."""
    timings = []
    for _ in range(repeats):
        began = time.process_time()
        result = call()
        timings.append(time.process_time() - began)
        del result
    return min(timings)


def compared(case: str, ours: Callable[[], Any], theirs: Callable[[], Any], repeats: int = 5) -> dict[str, Any]:
    own, other = seconds(ours, repeats), seconds(theirs, repeats)
    return {"file": case, "tipwatch (s)": own, "pandas, clean file (s)": other, "ratio": own / other}


def series_rows(folder: Path, rng: np.random.Generator) -> list[dict[str, Any]]:
    values = rng.normal(5, 1, ROWS).round(4)
    stepped = pd.DataFrame({"step": np.arange(ROWS), "share": values})
    dated = pd.DataFrame({"date": pd.date_range("2000", periods=ROWS, freq="min"), "share": values})
    clean, dates, saved, spaced = (folder / name for name in ("clean.csv", "dates.csv", "saved.csv", "spaced.txt"))
    stepped.to_csv(clean, index=False)
    dated.to_csv(dates, index=False)
    european = stepped.to_csv(index=False, sep=";", decimal=",", lineterminator="\r\n")
    saved.write_bytes(f"\ufeffPond survey\r\n\r\n{european}Total;5\r\n".encode())
    stepped.to_csv(spaced, index=False, sep=" ")
    plain = partial(pd.read_csv, clean, index_col=0)
    return [
        compared("steps and values", partial(files.read_series, clean), plain),
        compared("the same, as a table", partial(files.read_table, clean), plain),
        compared("the same, between spaces", partial(files.read_series, spaced), plain),
        compared("the same, with a title, decimal commas and a total", partial(files.read_series, saved), plain),
        compared(
            "dates", partial(files.read_series, dates), partial(pd.read_csv, dates, index_col=0, parse_dates=True)
        ),
    ]


def link_rows(folder: Path, rng: np.random.Generator) -> list[dict[str, Any]]:
    near = np.repeat(np.arange(ROWS // 5), 5)
    far = (near + np.tile(np.arange(5), ROWS // 5) * 1000 + rng.integers(1, 1000, ROWS)) % (ROWS // 5)
    links = pd.DataFrame({"source": near, "target": far})
    links.to_csv(numbered := folder / "numbered.csv", index=False)
    links = ("n" + links.astype(str)).assign(weight=rng.uniform(1, 9, ROWS).round(2))
    links.to_csv(named := folder / "named.csv", index=False)

    def with_pandas(path: Path, weight: str | None) -> nx.Graph:
        return nx.from_pandas_edgelist(pd.read_csv(path), edge_attr=weight)

    return [
        compared(case, partial(files.read_network, path), partial(with_pandas, path, weight), repeats=2)
        for case, path, weight in (("numbered links", numbered, None), ("named, weighted links", named, "weight"))
    ]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        folder, rng = Path(name), np.random.default_rng(1)
        print_table("A million rows, to a Series or DataFrame", series_rows(folder, rng))
        print_table("A million links, to a networkx graph (pandas with from_pandas_edgelist)", link_rows(folder, rng))
