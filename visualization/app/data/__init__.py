"""The page for a series of the user's own."""
