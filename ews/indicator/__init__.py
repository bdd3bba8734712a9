"""Indicators: from residuals to a value in each window. The singular, since `ews.indicators` is a function."""
