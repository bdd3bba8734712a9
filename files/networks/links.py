"""A network as its file lists it, and what the user may say about it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tipwatch.core import checks
from tipwatch.core.errors import InputError
from tipwatch.files.controls import NETWORK_OPTIONS
from tipwatch.files.source.options import as_list

MOST_NODES = 10_000_000
# pandas writes a whole float as 7.0, and NumPy as 7.000e+00.
INTEGER = r"-?(?:0|[1-9]\d{0,17})(?:\.0+)?"
SCIENTIFIC = r"-?\d(?:\.\d+)?[eE]\+(?:0\d|1[0-4])"


@dataclass
class Wanted:
    """The options that only networks have. `read_network` describes them."""

    directed: bool = False
    undirected: bool = False
    ends: Any = None
    weight: Any = True  # True to find it, False for none, or else its name
    fill_weight: float | None = None
    repeats: str | None = None

    def __post_init__(self) -> None:
        if checks.switch("directed", self.directed) & checks.switch("undirected", self.undirected):
            raise InputError("A network cannot be both directed and undirected; ask for one.")
        if self.ends is not None and len(ends := as_list(self.ends)) != 2:
            raise InputError(f"A link has two ends, but the columns given are {ends}; name two.")
        self.ends = self.ends and as_list(self.ends)
        if self.weight is not True:
            self.weight = str(self.weight).lower() not in ("none", "false") and str(self.weight)
        if self.fill_weight is not None:
            self.fill_weight = checks.number("fill_weight", self.fill_weight, low=0)
        if self.repeats is not None:
            checks.choice("way to combine repeats", self.repeats, NETWORK_OPTIONS["repeats"].choices)


@dataclass(frozen=True)
class Links:
    """Links in arrays, so that they are checked at once and the graph is built only once."""

    nodes: Sequence[Any]
    ends: np.ndarray  # (link, 2): positions in `nodes`
    weights: np.ndarray  # NaN where a link has none
    arcs: np.ndarray | bool | None  # which links point one way; None if the file does not say
    attributes: Sequence[dict[str, Any]] = ()  # of the nodes

    @classmethod
    def of_matrix(cls, nodes: Sequence[Any], matrix: np.ndarray, *, half: bool = False) -> Links:
        """A row points to its columns, unless the matrix is symmetric or `half` of one."""
        mutual = half or np.array_equal(matrix, matrix.T)
        ends = np.argwhere(np.triu(matrix) if mutual and not half else matrix)
        weights = matrix[tuple(ends.T)]
        return cls(nodes, ends, np.where((weights == 1).all(), np.nan, weights), not mutual)


def as_labels(text: Sequence[str]) -> list[Any]:
    """Node labels: integers if all are written as whole numbers, and otherwise the text, so 007 is not 7."""
    labels = pd.Series(text, dtype="str")
    if labels.str.fullmatch(INTEGER).all():
        return labels.str.replace(r"\.0+$", "", regex=True).astype("int64[pyarrow]").tolist()
    if labels.str.fullmatch(f"(?:{INTEGER}|{SCIENTIFIC})").all():
        numbers = labels.astype(float)
        if ((numbers % 1 == 0) & (numbers.abs() < 2**53)).all():
            return numbers.astype(np.int64).tolist()
    return labels.tolist()


def named(ids: Sequence[Any], labels: Sequence[Any]) -> Sequence[Any]:
    """The nodes' labels, unless some lack one or share one; then their ids."""
    if None in labels:
        return ids
    names = as_labels(list(map(str, labels)))
    return names if len(set(names)) == len(names) else ids


def check_nodes(nodes: int, name: str) -> int:
    """The number of nodes that a file announces, unless it is too many."""
    if nodes > MOST_NODES:
        raise InputError(f"{name} announces {nodes:,} nodes; give a network of at most {MOST_NODES:,}.")
    return nodes
