"""The `tipwatch` command: parses, calls, prints."""
