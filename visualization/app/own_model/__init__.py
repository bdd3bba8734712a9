"""The page for a Mesa model of the user's own."""
