from . import changing_networks as changing_networks
from . import demo as demo
from . import graph_games as graph_games
from . import lotka_volterra as lotka_volterra
from . import public_goods as public_goods
