"""The pages under one header, each with its settings in the address."""

import warnings
from collections.abc import Callable
from typing import Any
from urllib.parse import parse_qsl, urlencode

import solara

from tipwatch.visualization.app.controls import Address, address
from tipwatch.visualization.app.data.page import DataPage
from tipwatch.visualization.app.form import Entries
from tipwatch.visualization.app.frame import CSS, box, text
from tipwatch.visualization.app.games.page import GamesPage
from tipwatch.visualization.app.invasion.page import InvasionPage
from tipwatch.visualization.app.own_model.page import OwnModelPage
from tipwatch.visualization.app.populations.page import PopulationsPage
from tipwatch.visualization.app.public_goods.page import PublicGoodsPage
from tipwatch.visualization.app.widgets import AddressWidget

# What `tipwatch app` was started with: a network, rules, a classifier, a detector, a model. Pages only read it.
given: dict[str, Any] = {}

# Each page's label, its component, and what it takes from `given`.
PAGES: dict[str, tuple[str, Callable[..., solara.Element], tuple[str, ...]]] = {
    "/": ("Invasion", InvasionPage, ("network", "rules", "classifier")),
    "/any-game": ("Any game", GamesPage, ("network", "rules")),
    "/public-goods": ("Public goods", PublicGoodsPage, ("network", "detector")),
    "/your-data": ("Your data", DataPage, ()),
    "/your-model": ("Your model", OwnModelPage, ("model", "model_classifier")),
    "/populations": ("Populations", PopulationsPage, ()),
}


@solara.component
def Site() -> solara.Element:
    """A page is built on the first visit, and then only hidden, so that its run or file is there on coming back."""
    router = solara.use_router()
    here = "/" + router.path_routes[0].path.strip("/")
    arrivals: dict[str, Entries] = solara.use_memo(dict, [])
    arrivals.setdefault(here, dict(parse_qsl(router.search or "", keep_blank_values=True)))
    queries = solara.use_reactive(dict.fromkeys(PAGES, ""))

    def write(path: str, entries: Entries) -> None:
        queries.set(queries.peek() | {path: f"?{urlencode(entries)}" if entries else ""})

    links = [
        box("here" if path == here else "elsewhere", solara.Link(path + queries.value[path], [solara.Text(label)]))
        for path, (label, *_) in PAGES.items()
    ]
    writer = solara.use_memo(lambda: write, [])
    slots = [
        box("slot" if path == here else "hidden", *([_Slot(path, arrivals[path], writer)] if path in arrivals else []))
        for path in PAGES
    ]
    header = box("header", text("name", "tipwatch"), *links)
    return box("site", solara.Style(CSS), AddressWidget(path=here, query=queries.value[here]), header, *slots)


@solara.component
def _Slot(path: str, entries: Entries, write: Callable[[str, Entries], None]) -> solara.Element:
    address.provide(Address(entries, lambda changed: write(path, changed)))
    _, component, names = PAGES[path]
    return component(**{name: given[name] for name in names if name in given})


@solara.component
def _Bare(children: list[solara.Element]) -> solara.Element:
    return solara.Div(children=children)


routes = [
    solara.Route(
        path.strip("/") or "/", component=Site, label=f"{label} - tipwatch", layout=_Bare if path == "/" else None
    )
    for path, (label, *_) in PAGES.items()
]


def set_up_server(*, production: bool) -> None:
    """Switch off Solara's telemetry. Without `production`, the mode stays as `solara run` was told."""
    from solara.server import settings

    settings.telemetry.mixpanel_enable = False
    settings.theme.loader, settings.theme.title = "plain", "tipwatch"
    # The advice is for pages embedded in other sites.
    warnings.filterwarnings("ignore", "Cookies with samesite=none require https")
    if production:
        settings.main.mode = "production"
