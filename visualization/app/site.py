"""The four pages under one header."""

import warnings
from typing import Any

import solara

from tipwatch.visualization.app.data_page import DataPage
from tipwatch.visualization.app.frame import CSS, box, text
from tipwatch.visualization.app.goods_page import PublicGoodsPage
from tipwatch.visualization.app.invasion_page import InvasionPage
from tipwatch.visualization.app.populations_page import PopulationsPage

# The network, classifier and detector that `tipwatch app` was started with. Pages only read them.
given: dict[str, Any] = {}

PAGES = {
    "/": ("Invasion", lambda: InvasionPage(network=given.get("network"), classifier=given.get("classifier"))),
    "public-goods": (
        "Public goods",
        lambda: PublicGoodsPage(network=given.get("network"), detector=given.get("detector")),
    ),
    "your-data": ("Your data", DataPage),
    "populations": ("Populations", PopulationsPage),
}


@solara.component
def Site() -> solara.Element:
    """A page is built on the first visit, and then only hidden, so that its run or file is there on coming back."""
    here = solara.use_router().path_routes[0].path
    visited: set[str] = solara.use_memo(set, [])
    visited.add(here)
    links = [
        box("here" if path == here else "elsewhere", solara.Link(f"/{path.strip('/')}", [solara.Text(label)]))
        for path, (label, _) in PAGES.items()
    ]
    slots = [
        box("slot" if path == here else "hidden", *([make()] if path in visited else []))
        for path, (_, make) in PAGES.items()
    ]
    return box("site", solara.Style(CSS), box("header", text("name", "tipwatch"), *links), *slots)


@solara.component
def _Bare(children: list[solara.Element]) -> solara.Element:
    return solara.Div(children=children)


routes = [
    solara.Route(path, component=Site, label=f"{label} - tipwatch", layout=_Bare if path == "/" else None)
    for path, (label, _) in PAGES.items()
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
