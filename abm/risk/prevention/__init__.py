"""What would prevent a collapse: the actions, the search for a plan, and its measurement on fresh runs."""
