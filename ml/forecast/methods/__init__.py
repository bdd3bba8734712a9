"""The methods that need no network, and what all methods share."""
