"""Reading a sweep from TOML."""

import tomllib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from tipwatch import abm
from tipwatch.cli import ensembles, networks
from tipwatch.core import checks
from tipwatch.core.errors import InputError

PAYOFFS = ("game.r", "game.s", "game.t", "game.p")


def read_study(path: Path) -> tuple[Callable[..., Any], dict[str, Any]]:
    """The function that a study file names, and the keywords for `abm.sweep`."""
    try:
        study = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path} is not TOML in UTF-8 ({error}); correct it there.") from error
    study = _by_name(study.items())
    function = ensembles.ensemble_function(study.pop("model", "invasion"))
    own = {"rng": study.pop("seed", None), "keep_runs": study.pop("keep_runs", False)}
    if not isinstance(own["keep_runs"], bool):
        raise InputError(f"keep_runs is {own['keep_runs']!r}; write true or false, without quotes.")
    grid = study.pop("grid", None)
    if not isinstance(grid, dict) or not grid:
        raise InputError(
            f"{path} has no [grid] table; add one with a list for each axis, such as selection = [0.01, 0.1]."
        )
    for key in study.keys() & {"function", "out", "client", "workers", "rng", "progress"}:
        raise InputError(f"{key} is no setting of a study; give the model as model, the seed as seed, and see --help.")

    # Unquoted, game.T = [...] arrives as a table.
    flat: list[tuple[str, Any]] = []
    for name, values in grid.items():
        flat += (
            [(f"{name}.{part}", each) for part, each in values.items()]
            if isinstance(values, dict)
            else [(name, values)]
        )
    axes = {
        axis: [_setting(axis, each, path.parent) for each in values] if isinstance(values, list) else values
        for axis, values in _by_name(flat).items()
    }
    fixed = {name: _setting(name, value, path.parent) for name, value in study.items()}
    return function, {"grid": axes, **own, **fixed}


def _by_name(entries: Iterable[tuple[str, Any]], *, within: str = "") -> dict[str, Any]:
    """The entries under the names that Python uses: small letters and underscores, and capitals for payoffs."""
    named = {}
    for key, value in entries:
        name = networks.normal_name(key)
        if (within + name) in PAYOFFS:
            name = name[:-1] + name[-1].upper()
        if name in named:
            raise InputError(f"{within}{name} is given twice, in two spellings; keep one.")
        named[name] = value
    return named


def _setting(name: str, value: Any, folder: Path) -> Any:
    if name == "defectors":
        return value
    if isinstance(value, list):
        raise InputError(f"{name} is a list; move it under [grid] to sweep it, or give one value.")
    if name == "network":
        if not isinstance(value, dict):
            value = {"file" if networks.names_file(str(value), folder) else "kind": value}
        return _network(_by_name(value.items(), within="network."), folder)
    if name == "game" and isinstance(value, dict):
        payoffs = _by_name(value.items(), within="game.")
        if payoffs.keys() == {"b", "c"}:
            return abm.Game.donation(**payoffs)
        if payoffs.keys() - set("RSTP"):
            raise InputError(f"The game has the payoffs {', '.join(payoffs)}; give any of R, S, T and P, or b and c.")
        return abm.Game(**payoffs)
    return networks.normal_name(value) if isinstance(value, str) else value


def _network(table: dict[str, Any], folder: Path) -> Any:
    if "file" in table:
        file = folder / str(table.pop("file"))
        for key, value in table.items():
            checks.choice("setting of a network file", key, ["largest_component", "undirected"])
            if not isinstance(value, bool):
                raise InputError(f"{key} is {value!r}; write true or false, without quotes.")
        return networks.open_network(file, **table)
    if "kind" not in table:
        raise InputError('A network needs a kind or a file, as in network = { kind = "small_world", n = 100 }.')
    return networks.make_recipe(table.pop("kind"), table)
