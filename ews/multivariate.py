"""Indicators of several variables or agents taken together, and of values on the nodes of a graph."""

from collections.abc import Hashable, Sequence
from functools import partial
from typing import Any

import pandas as pd

from tipwatch.core import checks, seeds
from tipwatch.core.errors import InputError
from tipwatch.core.series.panels import as_panel, as_wide
from tipwatch.core.series.timeline import Timeline
from tipwatch.ews.analysis import Test, before_transition, examine, marking_shift
from tipwatch.ews.detrending.detrender import Detrender, Method, in_points
from tipwatch.ews.indicator.joint import JOINT
from tipwatch.ews.indicator.spatial import SPATIAL_VARIANCE, moran
from tipwatch.ews.indicator.univariate import choose
from tipwatch.ews.indicator.windows import Indicator
from tipwatch.ews.recipe import Recipe
from tipwatch.ews.result import Analysis
from tipwatch.ews.significance.surrogates import suits_fourier

# Each window costs a pass over all variables, and neighbouring windows say nearly the same.
USUAL_WINDOWS = 50
NODE_COLUMNS = ("node", "pos")


def analyze_together(
    table: Any,
    *,
    column: Hashable | None = None,
    group: Hashable | Sequence[Hashable] | None = None,
    time: Hashable | None = None,
    indicators: Sequence[str] = tuple(JOINT),
    detrend: Method = "gaussian",
    bandwidth: float = 0.2,
    window: float = 0.25,
    transition: Any = None,
    surrogates: int = 199,
    null: str | None = None,
    order: int = 3,
    stride: int | None = None,
    expanding: bool = False,
    causal: bool = False,
    direction: str | None = None,
    rng: seeds.Rng = None,
    workers: int | None = None,
    progress: bool = True,
) -> Analysis:
    """Rolling indicators of several variables or agents, with their trends and p-values.

    "eigenvalue" is the largest eigenvalue of the residuals' covariance matrix, so the variables should share a unit.
    "cross_correlation" is the mean of Pearson's correlation over the pairs of variables that move in the window.

    `table`, `column`, `group` and `time` are as in `analyze_many`, so a DataCollector's agent table will do. The other
    arguments are those of `analyze`, except that `stride` is by default the one that gives about 50 windows, and
    `null` is by default "fourier", or "ar" where gaps or uneven times rule that out. The transition "auto" is sought
    in the variables' mean and in their first principal component.
    """
    wide = _several(as_wide(as_panel(table, column, group, time)))
    timeline = before_transition(wide, transition, direction, causal)
    length = len(timeline.index)
    if stride is None:
        size = in_points("window", window, length, causal=causal)
        stride = max(1, int(size // 10 if causal else (length - size) // USUAL_WINDOWS))
    chosen = _built_in(indicators, JOINT)
    recipe = Recipe.for_series(length, detrend, bandwidth, order, causal, window, stride, expanding, chosen)
    test = Test.checked(surrogates, null or _null(timeline), rng, workers, progress)
    return marking_shift(examine(wide, timeline, recipe, test), transition)


def analyze_spatial(
    table: Any,
    *,
    graph: Any,
    column: Hashable | None = None,
    group: Hashable | None = None,
    time: Hashable | None = None,
    indicators: Sequence[str] = ("moran", "spatial_variance"),
    detrend: Method = "none",
    bandwidth: float = 0.2,
    transition: Any = None,
    surrogates: int = 199,
    null: str | None = None,
    order: int = 3,
    stride: int = 1,
    direction: str | None = None,
    rng: seeds.Rng = None,
    workers: int | None = None,
    progress: bool = True,
) -> Analysis:
    """Moran's I and the variance across a graph's nodes at each time, with their trends and p-values.

    Values are matched to nodes by label, and links count alike, whatever their weights.

    Args:
        table: A column for each node, or a long table whose `group` is the node. A DataCollector's agent table will
            do if it has a "node" or "pos" column, or if `graph` is its model.
        graph: A networkx graph, or a Mesa model with a NetworkGrid.
        detrend: How to detrend each node's series first; by default the snapshots are taken as they are.
        null: As in `analyze_together`.

    The other arguments are those of `analyze` and `analyze_many`.
    """
    graph = getattr(getattr(graph, "grid", graph), "G", graph)
    if not hasattr(graph, "adj"):
        raise InputError(f"graph is a {type(graph).__name__}; give a networkx graph, or a model with a NetworkGrid.")
    if group is None and isinstance(table, pd.DataFrame) and table.index.nlevels > 1:
        group = next((name for name in table if str(name).lower() in NODE_COLUMNS), None)
    wide = _by_node(_several(as_wide(as_panel(table, column, group, time))), graph)
    timeline = before_transition(wide, transition, direction, False)
    catalogue = {"moran": Indicator(partial(moran, _adjacency(graph))), "spatial_variance": SPATIAL_VARIANCE}
    detrender = Detrender.checked(detrend, bandwidth, order, False, len(timeline.index))
    recipe = Recipe(detrender, 1, checks.whole("stride", stride), False, _built_in(indicators, catalogue))
    test = Test.checked(surrogates, null or _null(timeline), rng, workers, progress)
    return marking_shift(examine(wide, timeline, recipe, test), transition)


def _null(timeline: Timeline) -> str:
    """Random phases keep the slow waves that the variables share, which a separate model for each one misses."""
    return "fourier" if suits_fourier(timeline) else "ar"


def _built_in(asked: Any, catalogue: dict[str, Indicator]) -> dict[str, Indicator]:
    if asked is None:
        return catalogue
    return choose([str(name) for name in ([asked] if isinstance(asked, str) else asked)], catalogue)


def _several(wide: pd.DataFrame) -> pd.DataFrame:
    if wide.shape[1] < 2:
        raise InputError("These indicators need at least two variables or agents; for one series use ews.analyze.")
    return wide


def _by_node(wide: pd.DataFrame, graph: Any) -> pd.DataFrame:
    """The columns in the graph's order of nodes."""
    labels = list(wide.columns)
    if wide.columns.name == "AgentID":
        node_of = {agent.unique_id: node for node, agents in graph.nodes(data="agent") for agent in agents or ()}
        if not node_of:
            raise InputError(
                "An AgentID is not a node's label; give the model as the graph, or report each agent's pos as 'node'."
            )
        labels = [node_of.get(agent, agent) for agent in labels]
    position = {label: number for number, label in enumerate(labels)}
    if len(position) < len(labels):
        raise InputError("Two series belong to the same node; give each node one.")
    if strays := [label for label in labels if label not in graph]:
        raise InputError(
            f"The table has values for {strays[0]!r}, which is not a node of the graph (its labels are like "
            f"{next(iter(graph), None)!r}); use the same labels in both."
        )
    if bare := [node for node in graph if node not in position]:
        raise InputError(f"The node {bare[0]!r} has no values; add them, or give the subgraph of the nodes that do.")
    nodes = pd.Index(list(graph), tupleize_cols=False, name="node")
    return wide.iloc[:, [position[node] for node in graph]].set_axis(nodes, axis=1)


def _adjacency(graph: Any) -> Any:
    import networkx as nx

    links = nx.to_scipy_sparse_array(graph, weight=None, format="lil")
    if graph.number_of_edges() == nx.number_of_selfloops(graph):
        raise InputError("The graph has no links, so Moran's I is undefined; give one with links.")
    links.setdiag(0)
    return (links.tocsr() > 0).astype(float)
