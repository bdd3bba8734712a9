"""Giving text its meaning: numbers, dates and gaps, as people write them."""
