"""What every part shares: errors, argument checks, seeds, progress and threads."""
