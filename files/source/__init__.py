"""From a path to cells of text, before any cell is given a meaning."""
