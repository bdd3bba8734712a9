"""Answers that need no simulation."""
