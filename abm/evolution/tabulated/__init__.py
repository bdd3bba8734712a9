"""The path for two strategies on a plain graph, where fitness is a table. Stored runs replay from its draws."""
