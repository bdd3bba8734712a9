from .analysis import analyze as analyze
from .arrays import Regular as Regular
from .arrays import detrend as detrend
from .arrays import indicators as indicators
from .arrays import kendall_tau as kendall_tau
from .arrays import regularize as regularize
from .result import Analysis as Analysis
