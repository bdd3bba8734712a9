"""Forecasting by the winner of a backtest, or by the GRU and HDN-LV networks."""

from tipwatch.ml.forecast.backtesting import Backtest, backtest
from tipwatch.ml.forecast.forecaster import Forecaster, SystematicErrorsWarning
from tipwatch.ml.forecast.intervals import Interval

__all__ = ["Backtest", "Forecaster", "Interval", "SystematicErrorsWarning", "backtest"]
