"""Networks as the command line and study files name them."""

import dataclasses
import warnings
from collections.abc import Hashable, Iterable, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from tipwatch import abm, files
from tipwatch.core import checks
from tipwatch.core.errors import InputError

LargestComponent = Annotated[bool, typer.Option("--largest-component", help="Keep a network file's largest piece.")]


def open_network(path: Path, *, largest_component: bool = False, **how: Any) -> Any:
    """The graph in a file, with its "name" and its "reading". `how` holds the options of `files.read_network`."""
    seen = files.inspect(path, network=True, **how)
    if seen.refusal:
        raise seen.refusal
    for note in seen.notes:
        warnings.warn(f"In {path.name}: {note}", stacklevel=2)
    graph = seen.result
    graph = abm.largest_component(graph) if largest_component else graph
    graph.graph.update(name=path.name, reading=seen.summary)
    return graph


def open_given(path: Path | None, *, largest_component: bool, json: bool, **how: Any) -> Any:
    """As `open_network`, saying how the file was read. Without a file, None, and its options are refused."""
    if path is None:
        for option in ["largest_component"] * largest_component + list(how):
            raise InputError(f"--{option.replace('_', '-')} is for a network file; leave it out, or give one.")
        return None
    graph = open_network(path, largest_component=largest_component, **how)
    typer.echo(graph.graph["reading"], err=json)
    return graph


def names_file(text: str, folder: Path = Path()) -> bool:
    """Whether this is the name of a file rather than of a recipe."""
    return bool(Path(text).suffix) or (folder / text).is_file()


def make_recipe(kind: Any, fields: dict[str, Any]) -> Any:
    """The recipe of this name, such as small_world or small-world."""
    recipes = abm.networks.RECIPES
    recipe = recipes[checks.choice("network", normal_name(kind), recipes)]
    for name in fields:
        checks.choice(f"setting of a {kind} network", name, [field.name for field in dataclasses.fields(recipe)])
    return recipe(**fields)


def normal_name(name: Any) -> str:
    """Names are typed with hyphens, spaces and capitals as often as without."""
    return "_".join(str(name).lower().replace("-", " ").split())


def find_nodes(labels: Iterable[Hashable], typed: Sequence[str]) -> list[Hashable]:
    """The nodes whose labels print as what was typed."""
    by_text = {str(node): node for node in labels}
    for text in typed:
        if text not in by_text:
            raise InputError(f"The node {text!r} is not in the graph; use its labels, such as {next(iter(by_text))}.")
    return [by_text[text] for text in typed]
