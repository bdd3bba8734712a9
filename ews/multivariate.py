"""Indicators of several variables or agents taken together, and of values on the nodes of a graph."""

from collections.abc import Hashable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from tipwatch.core import checks, seeds
from tipwatch.core.errors import InputError
from tipwatch.core.series.panels import as_panel, as_wide
from tipwatch.core.series.timeline import Timeline
from tipwatch.ews import agents
from tipwatch.ews.analysis import Test, examine
from tipwatch.ews.detrending.detrender import Detrender, Method, in_points
from tipwatch.ews.indicator.joint import JOINT
from tipwatch.ews.indicator.patches import patch_indicators, sizes_by_root
from tipwatch.ews.indicator.spatial import SPATIAL_VARIANCE, moran
from tipwatch.ews.indicator.univariate import choose
from tipwatch.ews.indicator.windows import Indicator
from tipwatch.ews.recipe import Recipe
from tipwatch.ews.result import Analysis
from tipwatch.ews.significance.surrogates import suits_fourier
from tipwatch.ews.transitions import before_transition

# Each window costs a pass over all variables, and neighbouring windows say nearly the same.
USUAL_WINDOWS = 50


def analyze_together(
    table: Any,
    *,
    column: Hashable | None = None,
    group: Hashable | Sequence[Hashable] | None = None,
    time: Hashable | None = None,
    state: Any = None,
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
    "cross_correlation" is the mean of Pearson's correlation over the pairs of variables that move in the window. The
    verdict and the recovery rate are those of the mix of the variables that has the most memory, whatever their units.

    `table`, `column`, `group` and `time` are as in `analyze_many`, so a DataCollector's agent table will do, with
    `state` as in `analyze_spatial`. If its agents are born or die, the variables are the sums on each place, or where
    the table has no column of places, the agents who live throughout; a note says which.

    The other arguments are those of `analyze`, except that `stride` is by default the one that gives about 50 windows,
    and `null` is by default "fourier", or "ar" where gaps or uneven times rule that out. The transition "auto" is
    sought in the variables' mean and in their first principal component.
    """
    if agents.is_agent_table(table) and group is None and time is None:
        wide = _several(agents.by_agent(table, column=column, state=state))
    else:
        wide = _several(_plain_table(table, column, group, time, state))
    timeline = before_transition(wide, transition, direction, causal)
    length = len(timeline.index)
    if stride is None:
        size = in_points("window", window, length, causal=causal)
        stride = max(1, int(size // 10 if causal else (length - size) // USUAL_WINDOWS))
    chosen = _built_in(indicators, JOINT)
    recipe = Recipe.for_series(length, detrend, bandwidth, order, causal, window, stride, expanding, chosen)
    test = Test.checked(surrogates, null or _null(timeline), rng, workers, progress)
    return examine(wide, timeline, recipe, test, transition)


def analyze_spatial(
    table: Any,
    *,
    graph: Any = None,
    column: Hashable | None = None,
    group: Hashable | None = None,
    time: Hashable | None = None,
    state: Any = None,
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
    """Indicators of the pattern on a graph or a grid at each time, with their trends and p-values.

    Values are matched to nodes by label, and links count alike, whatever their weights. The verdict takes the recovery
    rate as `analyze_together` does, and a rise in "moran" as a second sign; growing noise moves the other indicators.

    Args:
        table: A column for each node, a long table whose `group` is the node, or an array (time, row, column). Or a
            DataCollector's agent table, whose column "cell", "node" or "pos", or "x" and "y", says where each agent
            was; agents who never move or die need none if `graph` is their model. A node's value is the sum over its
            agents, and with no column of values their number.
        graph: A networkx graph, a Mesa model or its space. An array needs none: each cell has its nearest four.
        state: In a column of labels, the one that counts as 1, such as "INFECTED". Two labels need none.
        indicators: Any of "moran", "spatial_variance", "largest_patch", "mean_patch" and "patch_count". A patch is a
            connected set of nodes whose values lie above the mean of the whole record.
        detrend: How to detrend each node's series first; by default the snapshots are taken as they are.
        null: As in `analyze_together`.

    The other arguments are those of `analyze` and `analyze_many`.
    """
    if getattr(table, "ndim", 0) == 3:
        table, graph = _from_grids(table, graph)
    space = agents.space_of(graph)
    if agents.is_agent_table(table) and time is None:
        wide = agents.by_place(table, column=column, group=group, state=state, space=space)
    else:
        wide = _plain_table(table, column, _node_column(table) if group is None else group, time, state)
    graph = agents.graph_of(space)
    wide, adjacency = _by_node(_several(wide), graph), _adjacency(graph)
    timeline = before_transition(wide, transition, direction, False)
    catalogue = {"moran": Indicator(partial(moran, adjacency)), "spatial_variance": SPATIAL_VARIANCE}
    indicators = tuple(catalogue) if indicators is None else indicators
    catalogue |= patch_indicators(adjacency)
    detrender = Detrender.checked(detrend, bandwidth, order, False, len(timeline.index))
    recipe = Recipe(detrender, 1, checks.whole("stride", stride), False, _built_in(indicators, catalogue))
    test = Test.checked(surrogates, null or _null(timeline), rng, workers, progress)
    return examine(wide, timeline, recipe, test, transition)


def patch_sizes(snapshot: Any, *, graph: Any = None, periodic: bool = False) -> np.ndarray:
    """The sizes of the connected patches of true values, largest first.

    Args:
        snapshot: True and false, or 1 and 0: a grid (row, column), or a dict or Series by node of `graph`.
        graph: A networkx graph, a Mesa model or its space. A grid needs none: each cell has its nearest four.
        periodic: Whether that grid wraps around.
    """
    if isinstance(snapshot, dict | pd.Series):
        wide = pd.DataFrame([list(dict(snapshot).values())], columns=pd.Index(snapshot.keys(), tupleize_cols=False))
    elif np.ndim(snapshot) == 2:
        wide, graph = _from_grids(np.asarray(snapshot)[None], graph, periodic=checks.switch("periodic", periodic))
    else:
        raise InputError("The snapshot is no grid; give an array (row, column), or values by node with their graph.")
    graph = agents.graph_of(agents.space_of(graph))
    values = _by_node(wide, graph).to_numpy()
    if not np.isin(values, (0, 1)).all():
        raise InputError("A patch is made of true values; give True and False, as in cover > 0.5.")
    sizes = sizes_by_root(_adjacency(graph), values == 1)[0]
    return np.sort(sizes[sizes > 0])[::-1].astype(int)


def _plain_table(table: Any, column: Any, group: Any, time: Any, state: Any) -> pd.DataFrame:
    if state is not None:
        raise InputError("state is for a DataCollector's agent table; in this table, give 1 and 0 in place of labels.")
    return as_wide(as_panel(table, column, group, time))


def _node_column(table: Any) -> Hashable | None:
    names = table.columns if isinstance(table, pd.DataFrame) and table.index.nlevels > 1 else ()
    return next((name for name in names if str(name).lower() in agents.PLACE_COLUMNS), None)


def _from_grids(grids: Any, graph: Any, *, periodic: bool = False) -> tuple[pd.DataFrame, Any]:
    """An array (time, row, column) as a column for each (row, column), and the lattice unless a graph is given."""
    import networkx as nx

    times = grids.get_index(grids.dims[0]) if hasattr(grids, "dims") else None
    cells = pd.Index(list(np.ndindex(grids.shape[1:])), tupleize_cols=False)
    wide = pd.DataFrame(np.asarray(grids).reshape(len(grids), -1), times, cells)
    return wide, nx.grid_2d_graph(*grids.shape[1:], periodic=periodic) if graph is None else graph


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
        raise InputError("The graph has no links, so it has no pattern; give one with links.")
    links.setdiag(0)
    return (links.tocsr() > 0).astype(float)
