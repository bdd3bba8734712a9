"""Defectors invading cooperators on a graph."""
