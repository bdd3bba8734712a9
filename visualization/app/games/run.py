"""Any game under any rule in play, and the settings that describe it."""

from collections.abc import Sequence
from typing import Any

from tipwatch.core.errors import InputError
from tipwatch.visualization.app.form import SEED, Entries, Field, Form, as_number, choice
from tipwatch.visualization.app.games.presets import PRESETS, preset_of
from tipwatch.visualization.app.networks import OwnNetwork, chosen_network, network_fields
from tipwatch.visualization.app.recording import Recorded, call
from tipwatch.visualization.app.rules import rule_arguments, rule_fields
from tipwatch.visualization.app.run import Run
from tipwatch.visualization.app.run_page import speed_field

MOST_STRATEGIES, MOST_MOVING_AGENTS = 8, 2000
NEWCOMERS = "newcomers"
GAME = choice("game", "Game", {"matrix": "Matrix", "public_goods": "Public goods"})
MATRIX = Field(
    "matrix", "Payoffs", "lines", half=False, help="A line a strategy: its name, a colon, and what it earns from each"
)
GROUPS = [
    Field("r", "Factor r", low=0, step=0.1, help="What each group's pot is multiplied by"),
    choice("cost", "A cooperator pays", {"per_group": "In each group", "per_player": "Once in all"}),
]
LINKING = [
    Field("p", "Link to model p", low=0, high=1, step=0.05, help="A newcomer's chance to link to its role model"),
    Field(
        "q", "To its partners q", low=0, high=1, step=0.05, help="Its chance to link to each of the model's partners"
    ),
]
RATE = Field("rate", "Switching rate", low=0, high=1, step=0.1, help="The chance that an update moves a link instead")
UPDATE = choice("update", "Updating", {"asynchronous": "One by one", "synchronous": "All at once"})
UPDATING = [
    choice("payoff", "Payoffs are", {"accumulated": "Summed", "averaged": "Averaged"}),
    Field("mutation", "Mutation", low=0, high=1, step=0.001, help="The chance of a random strategy at each update"),
]
SELF_PLAY = Field("self_play", "Play oneself", "switch")
START = choice(
    "start", "Start", {"random": "At random", "middle": "One invader"}, help="The invader has the last strategy"
)
SHARES = Field("shares", "Shares (%)", "text", placeholder="equal", help="A number a strategy, such as 90 10")


class GameRun(Run):
    """An EvolutionModel in play. `changing` says whether its links change."""

    unit = "generation"

    def __init__(self, built: Recorded, network: Recorded, *, changing: bool) -> None:
        super().__init__(built, network)
        self.changing = changing

    def status(self) -> str:
        shares = ", ".join(f"{name} {share:.1%}" for name, share in self.model.shares.items())
        return f"{super().status()} {shares}.{'' if self.model.running else ' Nothing can change any more.'}"


def games_form(entries: Entries, own: OwnNetwork | None = None, rules: Sequence[Any] = ()) -> Form:
    """The controls that these entries call for, under the menu of presets."""
    is_matrix = entries["game"] == "matrix"
    fields = [*network_fields(entries, own), GAME, *([MATRIX] if is_matrix else GROUPS)]
    fields += rule_fields(entries, rules, {NEWCOMERS: "Newcomers"} if is_matrix else {})
    # Links change one update at a time, in games that are played on links.
    may_switch = is_matrix and entries["update"] == "asynchronous"
    fields += LINKING if entries["rule"] == NEWCOMERS else [UPDATE, *[RATE] * may_switch]
    fields += [*UPDATING, *[SELF_PLAY] * is_matrix]
    fields += [START, *[SHARES] * (entries["start"] == "random"), SEED, speed_field("Per frame", most=100)]
    chosen = preset_of(entries, [field.name for field in fields])
    labels = {key: preset.label for key, preset in PRESETS.items()} | ({} if chosen else {"": "Your own settings"})
    menu = choice("preset", "Classic result", labels, half=False, viewing=True)
    return Form([menu, *fields], {**entries, "preset": chosen})


def changed(entries: Entries, name: str, text: str) -> Entries:
    """The entries after one control has changed. Choosing a preset sets all but the seed."""
    if name != "preset":
        return {**entries, name: text}
    return {**PRESETS[text].entries, "rng": entries["rng"]} if text in PRESETS else entries


def start_game(form: Form, own: OwnNetwork | None = None, rules: Sequence[Any] = ()) -> GameRun:
    """The run that the form describes."""
    network = chosen_network(form, own)
    game = (
        _matrix_game(form["matrix"])
        if "matrix" in form
        else call("abm.GroupGame.public_goods", **form.values(["r", "cost"]))
    )
    nodes = range(form["n"]) if "n" in form else list(network.value)
    arguments = {
        "game": game,
        **rule_arguments(form, rules),
        **form.values(["update", "payoff", "self_play", "mutation"]),
    }
    changing = {"rule": call("abm.Newcomers", **form.values("pq"))} if "p" in form else {}
    if rate := form.values(["rate"]).get("rate"):
        changing["rewiring"] = call("abm.PartnerSwitching", rate=rate)
    if changing and len(nodes) > MOST_MOVING_AGENTS:
        size = form.field("n" if "n" in form else "network")
        raise InputError(f"The app draws up to {MOST_MOVING_AGENTS:,} agents if links change; give a smaller {size}.")
    names = list(game.value.strategies)
    if "shares" in form:
        arguments["shares"] = _shares(form["shares"], names)
    else:
        arguments |= {"shares": {names[0]: 1}, "placed": {names[-1]: [nodes[len(nodes) // 2]]}}
    return GameRun(
        call("abm.EvolutionModel", network, **arguments | changing, rng=form["rng"]), network, changing=bool(changing)
    )


def _matrix_game(text: str) -> Recorded:
    lines = [line.rpartition(":") for line in text.splitlines() if line.strip()]
    names = [name.strip() for name, _, _ in lines]
    if not 2 <= len(lines) <= MOST_STRATEGIES or not all(names) or len(set(names)) < len(names):
        raise InputError(f"{MATRIX} needs 2 to {MOST_STRATEGIES} lines, each with a name of its own, as in 'C: 1 0'.")
    rows = [[as_number(word, str(MATRIX)) for word in numbers.split()] for _, _, numbers in lines]
    for name, row in zip(names, rows, strict=True):
        if len(row) != len(rows):
            raise InputError(f"{MATRIX} gives {name!r} {len(row)} numbers; give {len(rows)}, one for each strategy.")
    return call("abm.MatrixGame", rows, strategies=names)


def _shares(text: str, names: list[str]) -> dict[str, float]:
    percents = [as_number(word, str(SHARES)) for word in text.split()] or [100 / len(names)] * len(names)
    if len(percents) != len(names) or min(percents) < 0 or not abs(sum(percents) - 100) < 1e-6:
        raise InputError(f"{SHARES} is {text!r}; give {len(names)} numbers that add up to 100, or leave it empty.")
    return {name: percent / 100 for name, percent in zip(names, percents, strict=True)}
