"""The page of Lotka-Volterra systems and their forecasts."""
