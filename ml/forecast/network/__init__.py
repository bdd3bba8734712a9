"""The networks of Lin et al. (2022), and our output layer."""
