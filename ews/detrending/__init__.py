"""Detrending: from evenly spaced values to their residuals."""
