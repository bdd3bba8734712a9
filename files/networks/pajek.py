"""Pajek's networks, matrices and projects.

networkx would read *Edges after *Arcs as arcs and merge nodes that share a name, and it knows no lists or projects.
"""

from dataclasses import dataclass, field

import numpy as np

from tipwatch.core.errors import InputError
from tipwatch.files.networks.links import Links, Wanted, check_nodes, named
from tipwatch.files.source.opening import Source
from tipwatch.files.source.splitting import spaced_fields
from tipwatch.files.tables.plain import pick_table

LINKS = ("*arcs", "*edges", "*arcslist", "*edgeslist", "*matrix")
ABOUT_NODES = ("*partition", "*vector", "*permutation", "*cluster", "*hierarchy")


@dataclass
class Section:
    """A starred line, and the lines under it by their numbers."""

    line: int
    keyword: str
    arguments: list[str]
    rows: dict[int, list[str]] = field(default_factory=dict)


def read(source: Source, _: Wanted) -> Links:
    """One network, or one relation of a network that has several."""
    networks = _networks(source)
    if not networks:
        raise InputError(f"{source.name} has no *Vertices line with links after it, as Pajek writes; save it again.")
    titles = list(networks)
    vertices, *sections = networks[titles[pick_table(source, titles, "networks")]]
    size, labels, links, line = 0, {}, [], vertices.line
    try:
        size = int(vertices.arguments[0])
        position = range(1, size + 1).index
        for line, row in vertices.rows.items():  # noqa: B007
            labels[position(int(row[0]))] = row[min(1, len(row) - 1)]
        for section in sections:
            line, is_arc = section.line, section.keyword.startswith("*arcs")
            if section.keyword == "*matrix":
                links += _matrix(section, size, int(vertices.arguments[1]) if vertices.arguments[1:] else 0)
                continue
            for line, (near, *rest) in section.rows.items():  # noqa: B007
                if section.keyword.endswith("list"):
                    links += [(position(int(near)), position(int(far)), np.nan, is_arc) for far in rest]
                else:
                    weight = float(rest[1]) if rest[1:] and not rest[1].isalpha() else np.nan
                    links.append((position(int(near)), position(int(rest[0])), weight, is_arc))
    except ValueError, IndexError:
        raise InputError(
            f"Cannot read line {line} of {source.name} as Pajek; give nodes by their numbers, from 1 to the {size:,} "
            "that *Vertices announces, weights as numbers, and a matrix with a number for every pair."
        ) from None
    table, nodes = np.array(links).reshape(-1, 4), named(range(1, size + 1), [labels.get(at) for at in range(size)])
    return Links(nodes, table[:, :2].astype(np.int64), table[:, 2], table[:, 3] == 1)


def _matrix(section: Section, size: int, first_mode: int) -> list[tuple[int, int, float, bool]]:
    """A two-mode matrix has the first mode's nodes as its rows and the others as its columns."""
    numbers = np.array([cell for row in section.rows.values() for cell in row], float)
    matrix = numbers.reshape(first_mode or size, size - first_mode)
    weights = np.where(np.isin(matrix, (0, 1)).all(), np.nan, matrix)
    return [(near, first_mode + far, weights[near, far], not first_mode) for near, far in np.argwhere(matrix).tolist()]


def _networks(source: Source) -> dict[str, list[Section]]:
    """Each network's *Vertices, and then its sections of links."""
    networks: dict[str, list[Section]] = {}
    title, count, vertices, unread = "", 0, None, set()
    for section in _sections(source):
        if section.keyword == "*network":
            title = " ".join(section.arguments)
        elif section.keyword == "*vertices":
            vertices, count = section, count + 1
            check_nodes(sum(int(size) for size in section.arguments[:1] if size.isdecimal()), source.name)
        elif section.keyword in ABOUT_NODES:
            unread.add(section.keyword.title())
        elif section.keyword in LINKS and vertices:
            relation = section.arguments[-1].lstrip(":") if "".join(section.arguments).startswith(":") else ""
            name = relation or title or str(count)
            name = name if networks.get(name, [vertices])[0] is vertices else f"{name} [{count}]"
            if section.rows:
                networks.setdefault(name, [vertices]).append(section)
        else:
            raise InputError(
                f"{source.name} has a Pajek {section.keyword.title()} section (line {section.line}), which is not read "
                "here; save one network, with *Vertices and then *Edges or *Arcs."
            )
    if unread:
        source.record.facts["unread"] = f"{' and '.join(sorted(unread))} unused"
    return networks


def _sections(source: Source) -> list[Section]:
    sections: list[Section] = []
    for line, text in source.numbered_lines():
        row = spaced_fields(text)
        if row[0].startswith("*"):
            sections.append(Section(line, row[0].lower(), row[1:]))
        elif sections and not row[0].startswith(("%", "#")):
            sections[-1].rows[line] = row
    return sections
