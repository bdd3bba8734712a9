"""The path for any game, rule and graph."""
