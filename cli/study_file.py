"""Reading a sweep from TOML."""

import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from tipwatch import abm
from tipwatch.cli import ensembles, networks
from tipwatch.core import checks
from tipwatch.core.errors import InputError


def read_study(path: Path) -> tuple[Callable[..., Any], dict[str, Any]]:
    """The function that a study file names, and the keywords for `abm.sweep`."""
    try:
        study = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path} is not TOML in UTF-8 ({error}); correct it there.") from error
    study = {networks.normal_name(key): value for key, value in study.items()}
    function = ensembles.ensemble_function(study.pop("model", "invasion"))
    own = {"rng": study.pop("seed", None), "keep_runs": study.pop("keep_runs", False)}
    if not isinstance(own["keep_runs"], bool):
        raise InputError(f"keep_runs is {own['keep_runs']!r}; write true or false, without quotes.")
    grid = study.pop("grid", None)
    if not isinstance(grid, dict) or not grid:
        raise InputError(
            f"{path} has no [grid] table; add one with a list for each axis, such as selection = [0.01, 0.1]."
        )
    for key in study.keys() & {"out", "client", "workers", "rng", "progress"}:
        raise InputError(f"{key} is no setting of a study; write the seed as seed = 1, and see --help for the rest.")

    axes = {}
    for name, values in grid.items():
        # Unquoted, game.T = [...] arrives as a table.
        fields = values.items() if isinstance(values, dict) else [(None, values)]
        for field, listed in fields:
            axis = name if field is None else f"{name}.{field}"
            whole, dot, part = axis.partition(".")
            axis = networks.normal_name(whole) + dot + part
            axes[axis] = [_setting(axis, each, path.parent) for each in listed] if isinstance(listed, list) else listed
    fixed = {name: _setting(name, value, path.parent) for name, value in study.items()}
    return function, {"grid": axes, **own, **fixed}


def _setting(name: str, value: Any, folder: Path) -> Any:
    if name == "network":
        return _network(dict(value) if isinstance(value, dict) else {"kind": value}, folder)
    if isinstance(value, list) and name != "defectors":
        raise InputError(f"{name} is a list; move it under [grid] to sweep it, or give one value.")
    if name == "game" and isinstance(value, dict):
        if value.keys() == {"b", "c"}:
            return abm.Game.donation(**value)
        return abm.Game(**{checks.choice("payoff", key.upper(), list("RSTP")): each for key, each in value.items()})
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
