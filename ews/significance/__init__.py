"""Significance: the trend of an indicator, ranked among the trends of surrogates."""
