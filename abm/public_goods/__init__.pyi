from .agents import PublicGoodsAgent as PublicGoodsAgent
from .ensemble import simulate_public_goods as simulate_public_goods
from .model import PublicGoodsModel as PublicGoodsModel
from .settings import calibrated_rate as calibrated_rate
from .summary import summarize_games as summarize_games
