"""Games, rules and parameters as the command line and study files spell them."""

import ast
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from tipwatch import abm
from tipwatch.cli import user_code
from tipwatch.cli.networks import normal_name
from tipwatch.core import checks
from tipwatch.core.errors import InputError

GAMES = "R, S, T and P; b and c; r, for public goods; or a matrix with its strategies"


def make_game(fields: dict[str, Any]) -> Any:
    """The game that these fields describe."""
    if fields.keys() == {"b", "c"}:
        return abm.Game.donation(**fields)
    if "r" in fields and fields.keys() <= {"r", "cost"}:
        return abm.GroupGame.public_goods(r=fields["r"], cost=normal_name(fields.get("cost", "per_group")))
    if "matrix" in fields and fields.keys() <= {"matrix", "strategies"}:
        return abm.MatrixGame(fields["matrix"], strategies=fields.get("strategies"))
    if fields.keys() - set("RSTP"):
        raise InputError(f"The game has the payoffs {', '.join(fields)}; give {GAMES}.")
    return abm.Game(**fields)


def parse_game(text: str, strategies: str | None) -> Any:
    """From R,S,T,P, a matrix's rows between semicolons, fields such as b=3,c=1, or file.py:name."""
    if strategies and ";" not in text:
        raise InputError("--strategies names the rows of a matrix; give --game as rows between semicolons.")
    if user_code.names_code(text):
        return user_code.load(text)
    if "=" in text:
        return make_game(assignments("--game", text.split(",")))
    try:
        rows = [[float(payoff) for payoff in row.split(",")] for row in text.strip(" ;").split(";")]
        if len(rows) == 1:
            fields: dict[str, Any] = dict(zip("RSTP", rows[0], strict=True))
        else:
            fields = {"matrix": rows, "strategies": strategies and [name.strip() for name in strategies.split(",")]}
    except ValueError:
        raise InputError(
            f"--game is {text!r}; give four payoffs as R,S,T,P, such as 1,-0.6,1.6,0, or see --help for other games."
        ) from None
    return make_game(fields)


def make_rule(name: Any, fields: dict[str, Any], *, folder: Path = Path()) -> Any:
    """A built-in rule's name, Newcomers with these fields, or the rule that file.py:name holds."""
    if normal_name(name) == "newcomers":
        return abm.Newcomers(**{checks.choice("setting of newcomers", key, ["p", "q"]): fields[key] for key in fields})
    if fields:
        raise InputError(f"{next(iter(fields))} is a setting of the rule newcomers; choose that rule, or leave it out.")
    return user_code.load(name, folder=folder) if user_code.names_code(name) else normal_name(name)


def pairs(option: str, texts: Iterable[str]) -> list[tuple[str, str]]:
    """The two sides of each NAME=VALUE."""
    parts = [text.partition("=") for text in texts]
    for name, equals, _ in parts:
        if not equals:
            raise InputError(f"{option} has {name!r} with no '='; write it as NAME=VALUE.")
    return [(name.strip(), value.strip()) for name, _, value in parts]


def assignments(option: str, texts: Iterable[str]) -> dict[str, Any]:
    """Each NAME=VALUE, with the value as the Python literal that it spells, or else as text."""
    values: dict[str, Any] = {}
    for name, text in pairs(option, texts):
        if name in values:
            raise InputError(f"{option} gives {name} twice; keep one.")
        try:
            values[name] = ast.literal_eval(text.capitalize() if text.lower() in ("true", "false", "none") else text)
        except ValueError, SyntaxError:
            values[name] = text
    return values
