"""The chance of a collapse, however small, and what would prevent it."""
