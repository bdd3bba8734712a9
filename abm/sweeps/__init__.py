"""Parameter sweeps that survive a crash and grow to a cluster."""
