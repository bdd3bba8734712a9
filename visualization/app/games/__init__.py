"""The page for any game and rule."""
