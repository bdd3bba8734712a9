"""Ensembles, copies and replays of any Mesa model."""
