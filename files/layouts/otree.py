"""oTree's exports: one app's, a row for each player and round, and the wide one, a row for each player."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from tipwatch.files.refusals import Cure, ReadingError
from tipwatch.files.source.opening import Source
from tipwatch.files.tables.table import Table

PLAYER, ROUND = "participant.code", "subsession.round_number"
IN_ROUND = re.compile(r"(\w+)\.(\d+)\.((?:player|group|subsession)\..+)")
BOOKKEEPING = re.compile(r"(participant|session)\..*|.*\.(id_in_group|id_in_subsession|round_number|role)")


def recognises(source: Source) -> bool:
    """The header has oTree's dotted names."""
    return any(
        any(name.startswith("participant.") for name in row.cells)
        and any(name == ROUND or IN_ROUND.fullmatch(name) for name in row.cells)
        for row in source.cells.head[:10]
    )


def lengthen(table: Table, _: Sequence[str]) -> Table:
    """A row for each player and round. The column game.3.player.gift becomes round 3 of game.player.gift."""
    columns = table.columns
    rounds: dict[int, dict[str, str]] = defaultdict(dict)
    for name in table.names:
        if parts := IN_ROUND.fullmatch(name):
            rounds[int(parts[2])][name] = f"{parts[1]}.{parts[3]}"
    if rounds:
        fixed = [name for name in table.names if not IN_ROUND.fullmatch(name)]
        each = (
            columns[[*fixed, *names]].rename(columns=names).assign(round=number)
            for number, names in sorted(rounds.items())
        )
        columns = pd.concat(each).fillna("").sort_index(kind="stable")
    elif ROUND not in columns:
        cause = f"{table.source.name} has no column {ROUND}, nor any like game.1.player.payoff, as oTree writes"
        raise ReadingError(cause, Cure("read it as a plain table", "layout", "plain"))
    labels = [name for name in columns if BOOKKEEPING.fullmatch(name)]
    keys = [name for name in (PLAYER, "session.code", "participant.id_in_session") if name in columns]
    return replace(table, columns=columns, time="round" if rounds else ROUND, keys=keys, labels=labels)
