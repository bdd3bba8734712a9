"""Network files give the network that they describe, or are refused by name."""

import networkx as nx
import pytest
import scipy.io

from tipwatch import files
from tipwatch.core.errors import InputError

GRAPH = nx.florentine_families_graph()


def links(graph):
    return {frozenset(link) for link in graph.edges()}


@pytest.fixture
def read(tmp_path):
    def read(text, name="links.txt", **options):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return files.read_network(tmp_path / name, **options)

    return read


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("a.gml", nx.write_gml),
        ("a.graphml", nx.write_graphml),
        ("a.gexf", nx.write_gexf),
        ("a.net", nx.write_pajek),
        ("a.edges", nx.write_edgelist),
        ("a.txt.gz", lambda graph, path: nx.write_edgelist(graph, path, data=False)),
        ("a.csv", lambda graph, path: nx.to_pandas_edgelist(graph).to_csv(path)),
        ("a.xlsx", lambda graph, path: nx.to_pandas_edgelist(graph).to_excel(path, index=False)),
        ("a.parquet", lambda graph, path: nx.to_pandas_edgelist(graph).to_parquet(path)),
    ],
)
def test_what_other_programs_write(tmp_path, name, write):
    write(GRAPH, tmp_path / name)
    assert links(files.read_network(tmp_path / name)) == links(GRAPH)


@pytest.mark.parametrize("symmetry", ["symmetric", "general"])
def test_matrix_market_counts_from_one_and_keeps_lone_nodes(tmp_path, symmetry):
    graph = nx.path_graph(range(1, 5))
    graph.add_node(5)
    scipy.io.mmwrite(tmp_path / "a.mtx", nx.to_scipy_sparse_array(graph), symmetry=symmetry)
    found = files.read_network(tmp_path / "a.mtx")
    assert (list(found), links(found)) == (list(graph), links(graph))


@pytest.mark.parametrize(
    "text",
    [
        "1 2\n2 3\n3 1\n3 4\n",
        "1,2\n2,3\n3,1\n3,4\n",
        "# a comment\n1\t2\n2 3\n3\t1\n3\t4\n",
        "1 2 0.5 # strong\n2 3 1\n3 1 2\n3 4 1\n",
        "1 2 {'weight': 2, 'kind': 'a'}\n2 3 {'weight': 1}\n3 1 {}\n3 4 {'weight': 1}\n",
        "1.0,2\n2.0,3\n3.0,1\n3.0,4\n",
        "".join(f"{near:.18e} {far:.18e}\n" for near, far in [(1, 2), (2, 3), (3, 1), (3, 4)]),
        "year,node1,node2\n2001,1,2\n2001,2,3\n2002,3,1\n2002,3,4\n",
        "# Directed graph\n1 2\n2 1\n2 3\n3 2\n3 1\n1 3\n3 4\n4 3\n",
        "source,target,type\n1,2,Directed\n2,1,Directed\n2,3,Undirected\n3,1,Undirected\n3,4,Undirected\n",
        "giver,taker\n1,2\n2,3\n3,1\n3,4\n",
        "My network\n\nSource;Target\n1;2\n2;3\n3;1\n3;4\n",
        "id,weight,to,from\n0,1,2,1\n1,1,3,2\n2,1,1,3\n3,1,4,3\n",
        "*Vertices 4\n*Arcs\n1 2\n2 1\n*Edges\n2 3\n3 1\n3 4\n",
        '*Vertices 4\n1 "same"\n2 "same"\n3 "c"\n4 "d"\n*Edges\n1 2\n2 3\n3 1\n3 4\n',
    ],
)
def test_typed_forms(read, text):
    assert links(read(text)) == links(nx.Graph([(1, 2), (2, 3), (3, 1), (3, 4)]))


def test_labels_stay_as_written(read):
    assert list(read("source,target\n007,7\n7,NA\nNA,null\n#tag,7\n")) == ["007", "7", "NA", "null", "#tag"]
    assert list(read('"New York" Boston\nBoston Zürich\n')) == ["New York", "Boston", "Zürich"]
    assert list(read('"Team #1" b # a remark\nb c\n')) == ["Team #1", "b", "c"]
    assert list(read("from,to\nSan Jose,b\nc,San\u00a0Jose\n")) == ["San Jose", "b", "c"]
    assert list(read("hub,1\nhub,2\n1,2\n2,3\n")) == ["hub", "1", "2", "3"]
    assert list(read("v1 v2\nv2 v3\n")) == ["v1", "v2", "v3"]
    assert list(read('graph [ node [ id 0 label "Zoë" ] node [ id 1 label "b" ] edge [ source 0 target 1 ] ]')) == [
        "Zoë",
        "b",
    ]


def test_weights_and_the_order_of_nodes_are_networkxs(tmp_path):
    graph = nx.les_miserables_graph()
    nx.write_weighted_edgelist(graph, tmp_path / "a.txt")
    nx.write_graphml(graph, tmp_path / "a.graphml")
    for name, expected in (("a.txt", nx.read_weighted_edgelist(tmp_path / "a.txt")), ("a.graphml", graph)):
        found = files.read_network(tmp_path / name)
        assert list(found) == list(expected)
        assert nx.utils.graphs_equal(found, expected)


def test_a_header_of_unknown_words(read):
    gifts = "giver,taker,gifts\nann,bo,3\nbo,cy,1\nann,cy,2\n"
    with pytest.warns(UserWarning, match="if 'gifts' holds their weights"):
        assert list(read(gifts)) == ["ann", "bo", "cy"]
    assert read(gifts, weight="gifts").size("weight") == 6
    doubtful = "giver,taker\nann,bo\nbo,cy\n"
    with pytest.raises(InputError, match="header or a link"):
        read(doubtful)
    assert (len(read(doubtful, header=True)), len(read(doubtful, header=False))) == (3, 5)


def test_what_is_dropped_is_said(read):
    for text, said, count in (
        ("1 2\n2 1\n2 3\n", "1 repeated links", 2),
        ("1 2 1\n2 3 0\n3 4 1\n4 1 1\n", "weight 0", 3),
        ("Ann Bo\nBo Cy\nCy ann\n", "'Ann' and 'ann' are two nodes", 3),
        ("5 4\n0 1\n1 2\n2 3\n3 4\n", "numbers of nodes and links", 4),
    ):
        with pytest.warns(UserWarning, match=said):
            assert read(text).number_of_edges() == count


def test_arcs_stay_arcs_unless_asked(read):
    for text in ("*Vertices 2\n*Arcs\n1 2\n", "Source,Target,Type\n1,2,Directed\n", "% asym unweighted\n1 2\n"):
        assert (read(text).is_directed(), list(read(text).edges)) == (True, [(1, 2)])
        assert links(read(text, undirected=True)) == {frozenset((1, 2))}


@pytest.mark.parametrize(
    ("text", "name", "cause"),
    [
        ("", "a.txt", "empty"),
        ("source,target\n", "a.csv", "no links"),
        ("source,weight\na,1\na,2\n", "a.csv", "no links"),
        ("source,target\n1,2\n3,\n", "a.csv", "Line 3 does not name two"),
        ("source,target\n1,2\n3,NA\n", "a.csv", "Line 3 does not name two"),
        ("source,target\na,b\nb,#N/A\n", "a.csv", "Line 3 does not name two"),
        ("20 1 2\n40 2 3\n60 1 2\n80 3 4\n", "a.txt", "may be a time"),
        ("id,giver,taker\n1,ann,bo\n2,bo,cy\n3,ann,cy\n", "a.csv", "row number"),
        ('graph [ node [ id 0 ] node [ id 1 ] edge [ source 0 target 1 weight "-1" ] ]', "a.gml", "negative"),
        ("\n".join(nx.generate_adjlist(GRAPH)), "a.txt", "adjacency list"),
        ("".join(f"{n} {(n + 1) % 9} {(n - 1) % 9}\n" for n in range(9)), "a.txt", "adjacency list"),
        ("Boston New York\nBoston Salem\nSalem Dover\n", "a.txt", "names with spaces"),
        ("1 2 1\n2 3 -1\n3 4 1\n4 1 1\n", "a.txt", "negative weights"),
        ("% bip unweighted\n1 1\n1 2\n", "out.konect", "bipartite"),
        ("*Vertices 2\n*Edges\n1 5\n", "a.net", "line 3"),
        ("*Vertices 99999999999\n", "a.net", "at most"),
        ("%%MatrixMarket matrix coordinate pattern general\n2 3 1\n1 3\n", "a.mtx", "square"),
        ("graph [ node [ id 0 ", "a.gml", "as GML"),
        ("<graphml><graph></graph><graph></graph></graphml>", "a.graphml", "several graphs"),
        ("graph { a -- b }", "a.dot", "Graphviz"),
    ],
)
def test_what_would_be_misread_is_refused(read, text, name, cause):
    with pytest.raises(InputError, match=cause):
        read(text, name)


def test_real_networks(shared_data):
    def read(name, **options):
        return files.read_network(shared_data / "networks" / name, **options)

    sizes = {"karate.gml": (34, 78), "CA-GrQc.snap.txt": (5242, 14496), "got-edges.csv": (107, 352)}
    for name, size in {**sizes, "quakers-network.graphml": (96, 162), "dolphins.gml": (62, 159)}.items():
        graph = read(name)
        assert (len(graph), graph.number_of_edges()) == size
    assert links(read("dolphins.net")) == links(read("dolphins.gml"))
    assert nx.is_isomorphic(read("soc-dolphins.mtx"), read("dolphins.gml"))
    assert len(read("football.net", undirected=True)) == 35
    assert (read("football.net").is_directed(), read("football.net").number_of_edges()) == (True, 118)
    with pytest.raises(InputError, match="negative weights"):
        read("Stranke94.net")


@pytest.mark.parametrize("name", ["count", "Tie"])
def test_a_list_of_all_pairs_keeps_only_those_that_are_tied(read, name):
    with pytest.warns(UserWarning, match="1 links of weight 0"):
        graph = read(f"from,to,{name}\n1,2,1\n2,3,0\n1,3,1\n")
    assert links(graph) == {frozenset((1, 2)), frozenset((1, 3))}
