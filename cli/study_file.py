"""Reading a sweep from TOML."""

import inspect
import tomllib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from tipwatch import abm, files
from tipwatch.cli import dynamics, ensembles, networks, user_code
from tipwatch.core import checks
from tipwatch.core.errors import InputError

PAYOFFS = ("game.r", "game.s", "game.t", "game.p")
CONDITIONS = ("collapsed", "recovered")


def read_study(path: Path) -> tuple[Callable[..., Any], dict[str, Any]]:
    """The function that a study file names, and the keywords for `abm.sweep`."""
    try:
        study = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path} is not TOML in UTF-8 ({error}); correct it there.") from error
    model = next((value for key, value in study.items() if networks.normal_name(key) == "model"), "invasion")
    reader = _ModelReader(model, path.parent) if user_code.names_code(model) else _Reader(model, path.parent)
    study = reader.by_name(study.items())
    study.pop("model", None)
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
        axis: [reader.setting(axis, each) for each in values] if isinstance(values, list) else values
        for axis, values in reader.by_name(flat).items()
    }
    fixed = {name: reader.setting(name, value) for name, value in study.items()}
    return reader.function, {"grid": axes, **own, **fixed}


class _Reader:
    """The settings of one of our models."""

    def __init__(self, model: Any, folder: Path) -> None:
        self.function, self.folder = ensembles.ensemble_function(model), folder
        # Where public goods can be played, r is their factor and only R is the reward.
        self.capitals = PAYOFFS[1:] if networks.normal_name(model) == "evolution" else PAYOFFS

    def by_name(self, entries: Iterable[tuple[str, Any]], *, within: str = "") -> dict[str, Any]:
        """The entries under the names that Python uses: small letters and underscores, and capitals for payoffs."""
        named = {}
        for key, value in entries:
            name = networks.normal_name(key)
            if within + name in self.capitals or (within + name in PAYOFFS and key.endswith("R")):
                name = name[:-1] + name[-1].upper()
            if name.startswith("shares."):
                name = f"shares.{key.partition('.')[2]}"  # a strategy's name, which is the user's
            if name in named:
                raise InputError(f"{within}{name} is given twice, in two spellings; keep one.")
            named[name] = value
        return named

    def setting(self, name: str, value: Any) -> Any:
        if name in ("defectors", "cooperators"):
            return value
        if isinstance(value, list):
            raise InputError(f"{name} is a list; move it under [grid] to sweep it, or give one value.")
        if name in ("network", "interaction"):
            if not isinstance(value, dict):
                value = {"file" if networks.names_file(str(value), self.folder) else "kind": value}
            return self._network(self.by_name(value.items(), within="network."))
        if name == "game" and isinstance(value, dict):
            return dynamics.make_game(self.by_name(value.items(), within="game."))
        if name == "rule":
            fields = self.by_name(value.items()) if isinstance(value, dict) else {"kind": value}
            return dynamics.make_rule(fields.pop("kind", "newcomers"), fields, folder=self.folder)
        if name == "rewiring":
            rate: Any = value.get("rate") if isinstance(value, dict) else value
            return abm.PartnerSwitching(rate=rate)
        if name == "weight":
            return None if str(value).lower() in ("none", "false") else value
        if not isinstance(value, str):
            return value
        return user_code.load(value, folder=self.folder) if user_code.names_code(value) else networks.normal_name(value)

    def _network(self, table: dict[str, Any]) -> Any:
        if "file" in table:
            file = self.folder / str(table.pop("file"))
            kinds = {"largest_component": "switch"} | {name: each.kind for name, each in files.NETWORK_OPTIONS.items()}
            for key, value in table.items():
                kind = kinds[checks.choice("setting of a network file", key, kinds)]
                if kind in ("switch", "yes_no") and not isinstance(value, bool):
                    raise InputError(f"{key} is {value!r}; write true or false, without quotes.")
            return networks.open_network(file, **table)
        if "kind" not in table:
            raise InputError('A network needs a kind or a file, as in network = { kind = "small_world", n = 100 }.')
        return networks.make_recipe(table.pop("kind"), table)


class _ModelReader:
    """The settings of a user's Mesa model, whose names and values are left as they are typed."""

    def __init__(self, model: str, folder: Path) -> None:
        self.model, self.folder, self.function = model, folder, user_code.load_model(model, folder=folder)

    def by_name(self, entries: Iterable[tuple[str, Any]]) -> dict[str, Any]:
        ours = {"model", "seed", "grid", "keep_runs", *inspect.signature(abm.simulate).parameters}
        return {name if (name := networks.normal_name(key)) in ours else key: value for key, value in entries}

    def setting(self, name: str, value: Any) -> Any:
        return user_code.load_condition(value, model=self.model, folder=self.folder) if name in CONDITIONS else value
