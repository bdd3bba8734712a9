"""Tables and graphs, written in each layout as its program writes them, come back as they were."""

import gzip
import zipfile
from itertools import product

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.io
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from tipwatch import files
from tipwatch.files.layouts.registry import LAYOUTS
from tipwatch.files.networks.reader import FORMATS

MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"]
NETLOGO = '"BehaviorSpace results (NetLogo 6.4.0)"\n"m.nlogo"\n"trial"\n"01/02/2025 10:00:00:000 +0000"\n'
seeds = st.integers(0, 2**32)


def text(rows, delimiter=",", gap="", quote=""):
    lines = (delimiter.join(f"{quote}{gap if cell != cell else cell}{quote}" for cell in row) for row in rows)
    return "\n".join(lines) + "\n"


def long_rows(values):
    return [(series + 1, time + 1, values[series, time]) for time, series in np.ndindex(values.T.shape)]


def by_time(values):
    return [(1901 + time, *row) for time, row in enumerate(values.T.tolist())]


def columns(values):
    return [f"x{number}" for number in range(len(values))]


def otree_wide(values):
    header = ["participant.code", *(f"game.{time + 1}.player.gift" for time in range(values.shape[1]))]
    return text([header, *([f"p{number}", *row] for number, row in enumerate(values))])


def ztree(values):
    rows = []
    for period, profits in enumerate(values.T, 1):
        rows += [("globals", "Period", "Paid"), ("globals", period, 1), ("subjects", "Period", "Subject", "Profit")]
        rows += [("subjects", period, subject, profit) for subject, profit in enumerate(profits, 1)]
    return text([("250102_0930", 1, *row) for row in rows], "\t", gap="-")


def netlogo_spreadsheet(values):
    runs = range(1, len(values) + 1)
    top = [["[run number]", *(run for run in runs for _ in "ab")], ["[all run data]", *["[step]", "x"] * len(runs)]]
    steps = (["", *(cell for value in row for cell in (step, value))] for step, row in enumerate(values.T))
    return NETLOGO + text([*top, *steps], quote='"')


def world_bank(values):
    header = ["Country Name", "Indicator Name", *range(1960, 1960 + values.shape[1])]
    rows = ([f"Land {number}", "Trust, share", *row] for number, row in enumerate(values))
    return '"Data Source","Invented",\n\n' + text([header, *rows], quote='"').replace("\n", ",\n")


def fixed_width(values):
    rows = (f"{year}" + "".join(" " * 10 if x != x else f"{x:10}" for x in row) for year, *row in by_time(values))
    return "\n".join(["year" + "".join(f"{name:>10}" for name in columns(values)), *rows])


# Each gives a text from values by series and time, with the options that pick all of its series.
WIDE, SEVERAL = {"group": "Country Name"}, {"several": True}
TABLES = [
    ("plain", SEVERAL, lambda v: text([("year", *columns(v)), *by_time(v)], ";").replace(".", ",")),
    ("plain", {"group": "run"}, lambda v: text([("run", "step", "x"), *long_rows(v)], gap="NA")),
    (
        "r",
        SEVERAL,
        lambda v: text([columns(v)], " ", quote='"') + text([(f'"{t}"', *x) for t, *x in by_time(v)], " ", "NA"),
    ),
    (
        "pangaea",
        SEVERAL,
        lambda v: "/* DATA DESCRIPTION:\nSize:\t9\n*/\n" + text([("Age [ka BP]", *columns(v)), *by_time(v)], "\t"),
    ),
    ("noaa", SEVERAL, lambda v: "# NOAA\n# Missing Value: -7\n" + text([("year", *columns(v)), *by_time(v)], "\t", -7)),
    (
        "behaviorspace",
        {"group": "run number"},
        lambda v: NETLOGO + text([("[run number]", "[step]", "x"), *long_rows(v)], quote='"'),
    ),
    ("behaviorspace", {"group": "run number"}, netlogo_spreadsheet),
    (
        "otree",
        {"group": "participant.code"},
        lambda v: text([("participant.code", "subsession.round_number", "player.gift"), *long_rows(v)]),
    ),
    ("otree", {"group": "participant.code"}, otree_wide),
    ("ztree", {"group": "Subject"}, ztree),
    ("wide", WIDE, world_bank),
    ("fixed_width", SEVERAL | {"layout": "fixed_width"}, fixed_width),
]


def random_values(seed, times=None):
    rng = np.random.default_rng(seed)
    shape = rng.integers(2, 6), times or rng.integers(12, 40)
    values = rng.normal(rng.choice([0, 50]), 2, shape).round(2)
    values[np.isin(np.abs(values), (1, 6, 7, 8, 9))] = 0.5  # numbers that may be codes have tests of their own
    return np.where(rng.random(shape) < rng.choice([0, 0.05]), np.nan, values)


@pytest.mark.parametrize(("layout", "options", "write"), TABLES)
@settings(max_examples=10)
@given(seed=seeds, newline=st.sampled_from(["\n", "\r\n"]))
def test_tables(tmp_path_factory, layout, options, write, seed, newline):
    values, path = random_values(seed), tmp_path_factory.mktemp("table") / "data.txt"
    path.write_text(write(values), newline=newline)
    found = files.read_series(path, **options)
    assert_array_equal(found.unstack() if "group" in options else found.T, values)
    assert f"{layout.replace('_', ' ')} layout" in found.attrs["reading"]


@pytest.mark.parametrize("form", ["named", "spanned", "row"])
@settings(max_examples=10)
@given(seed=seeds)
def test_one_series_along_the_lines(tmp_path_factory, form, seed):
    values, path = random_values(seed, times=12), tmp_path_factory.mktemp("grid") / "data.txt"
    rows = [(year, *row) for year, row in enumerate(values, 1990)]
    forms = {
        "named": text([("Year", *MONTHS), *rows], gap="***"),
        "spanned": text([(1990, rows[-1][0]), *rows, [-99.99]], " ", gap=-99.99),
        "row": text([values.ravel()], gap="NA"),
    }
    path.write_text(forms[form])
    found = files.read_series(path)
    assert_array_equal(found, values.ravel())
    assert form == "row" or found.index.tolist() == pd.date_range("1990", periods=values.size, freq="MS").tolist()


def pajek_matrix(graph, path):
    vertices = text((number, f'"{node}"') for number, node in enumerate(graph, 1)).replace(",", " ")
    path.write_text(f"*Vertices {len(graph)}\n{vertices}*Matrix\n{text(nx.to_numpy_array(graph), ' ')}")


def ucinet(graph, path, form):
    matrix = nx.to_numpy_array(graph)
    forms = {
        "fullmatrix": matrix,
        "lowerhalf": [row[: number + 1] for number, row in enumerate(matrix)],
        "edgelist1": [(near + 1, far + 1, matrix[near, far]) for near, far in np.argwhere(matrix)],
    }
    form = "fullmatrix" if graph.is_directed() and form == "lowerhalf" else form
    labels = text([graph], quote='"')
    path.write_text(f"DL N={len(graph)}\nFORMAT = {form}\nLABELS:\n{labels}DATA:\n{text(forms[form], ' ')}")


def links_table(graph):
    return nx.to_pandas_edgelist(graph).assign(Type="Directed" if graph.is_directed() else "Undirected")


def r_table(graph, path):
    table = links_table(graph).rename(index=lambda row: str(row + 1))
    table.to_csv(path, sep=" ", index_label=False, quoting=2)


def zipped(graph, path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("README.txt", "A network")
        archive.writestr("in/graph.graphml", "\n".join(nx.generate_graphml(graph)))


def konect(graph, path):
    rows = ((f'"{near}"', f'"{far}"', *link.values()) for near, far, link in graph.edges(data=True))
    path.write_bytes(gzip.compress(f"% {'asym' if graph.is_directed() else 'sym'}\n{text(rows, ' ')}".encode()))


NETWORKS = [
    ("gml", "a.gml", lambda graph, path: path.write_text("\n".join(nx.generate_gml(graph)).replace(".E-", "e-"))),
    ("graphml", "a.xml", nx.write_graphml),
    ("graphml", "a.zip", zipped),
    ("gexf", "a.gexf", nx.write_gexf),
    ("pajek", "a.net", nx.write_pajek),
    ("pajek", "a.mat", pajek_matrix),
    *(("ucinet", "a.dat", lambda g, p, f=form: ucinet(g, p, f)) for form in ("fullmatrix", "lowerhalf", "edgelist1")),
    ("matrix_market", "a.mtx", lambda graph, path: scipy.io.mmwrite(path, nx.to_scipy_sparse_array(graph))),
    ("matrix", "a.csv", lambda graph, path: nx.to_pandas_adjacency(graph).to_csv(path)),
    ("matrix", "a.xlsx", lambda graph, path: nx.to_pandas_adjacency(graph).to_excel(path, startrow=2, startcol=1)),
    ("matrix", "a.txt", lambda g, path: nx.to_pandas_adjacency(g).to_csv(path, sep=" ", index_label=False, quoting=2)),
    ("matrix", "bare.txt", lambda graph, path: np.savetxt(path, nx.to_numpy_array(graph))),
    ("edge_list", "a.csv", lambda graph, path: links_table(graph).to_csv(path, sep=";", decimal=",")),
    ("edge_list", "a.parquet", lambda graph, path: links_table(graph).to_parquet(path)),
    ("edge_list", "a.txt", r_table),
    ("edge_list", "out.gz", konect),
]


def random_graph(seed, *, directed, weighted):
    """A ring, so that no node is alone and some arc has none back, with more links at random."""
    rng = np.random.default_rng(seed)
    size = int(rng.integers(5, 12))
    graph = nx.cycle_graph(size, nx.DiGraph if directed else nx.Graph)
    graph.add_edges_from(
        pair for pair in product(range(2, size), range(size)) if rng.random() < 0.2 and len({*pair}) > 1
    )
    for _, _, link in graph.edges(data=True) if weighted else ():
        link["weight"] = float(rng.choice([1e-05, 0.25, 2, 3.5, 1200]))
    names = [range(1, 13), [f"{name} Jr" for name in MONTHS], [f"#{name}" for name in MONTHS]][rng.integers(3)]
    return nx.relabel_nodes(graph, dict(enumerate(names)))


@pytest.mark.parametrize(("layout", "name", "write"), NETWORKS)
@settings(max_examples=10)
@given(seed=seeds, directed=st.booleans(), weighted=st.booleans())
def test_networks(tmp_path_factory, layout, name, write, seed, directed, weighted):
    graph, path = random_graph(seed, directed=directed, weighted=weighted), tmp_path_factory.mktemp("graph") / name
    write(graph, path)
    seen = files.inspect(path, network=True)
    assert (seen.refusal, seen.notes, seen.result.is_directed()) == (None, [], directed)
    assert name == "a.txt" or f"{layout.replace('_', ' ')} layout" in seen.summary
    found = nx.relabel_nodes(seen.result, str)
    order = list(found) if name in ("a.mtx", "bare.txt") else list(map(str, graph))
    assert_array_equal(nx.to_numpy_array(found, order), nx.to_numpy_array(graph))


def test_an_adjacency_list(tmp_path):
    nx.write_adjlist(graph := nx.karate_club_graph(), tmp_path / "a.adjlist")
    assert nx.utils.edges_equal(files.read_network(tmp_path / "a.adjlist").edges, graph.edges)


def test_every_layout_is_offered_and_tried():
    assert files.TABLE_OPTIONS["layout"].choices == tuple(LAYOUTS)
    assert files.NETWORK_OPTIONS["layout"].choices == tuple(FORMATS)
    assert {layout for layout, *_ in TABLES} | {"year_by_month", "row"} == set(LAYOUTS)
    assert {layout for layout, *_ in NETWORKS} | {"adjacency_list"} == set(FORMATS)
