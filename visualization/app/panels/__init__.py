"""Panels for any Mesa model, each one line in SolaraViz's `components`."""
