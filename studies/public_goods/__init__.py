"""Füllsack, Kapeller, Plakolb and Jäger (2020): an LSTM's early warnings in a repeated public goods game."""

from tipwatch.studies.public_goods.study import reproduce

__all__ = ["reproduce"]
