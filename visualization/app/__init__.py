"""The browser app, and its parts for Jupyter and for your own SolaraViz page.

The pages take no model and bring their own controls. The other components take a model, and go in SolaraViz's
`components`.
"""

import os

from tipwatch.visualization.app import site
from tipwatch.visualization.app.data.page import DataPage
from tipwatch.visualization.app.games.page import GamesPage
from tipwatch.visualization.app.invasion.page import InvasionPage
from tipwatch.visualization.app.invasion.views import CollapseRisk, InvasionCounts, InvasionNetwork
from tipwatch.visualization.app.panels.classifier import classifier_panel
from tipwatch.visualization.app.panels.risk import risk_panel
from tipwatch.visualization.app.panels.signals import signals_panel
from tipwatch.visualization.app.populations.page import PopulationsPage
from tipwatch.visualization.app.public_goods.page import PublicGoodsPage
from tipwatch.visualization.app.public_goods.views import Cooperation, PublicGoodsNetwork, TippingWarnings
from tipwatch.visualization.app.site import routes as routes

__all__ = [
    "CollapseRisk",
    "Cooperation",
    "DataPage",
    "GamesPage",
    "InvasionCounts",
    "InvasionNetwork",
    "InvasionPage",
    "PopulationsPage",
    "PublicGoodsNetwork",
    "PublicGoodsPage",
    "TippingWarnings",
    "classifier_panel",
    "risk_panel",
    "signals_panel",
]

# Solara's server is ours to set up only when this is the app that it serves.
if os.environ.get("SOLARA_APP") == __name__:
    site.set_up_server(production=False)
