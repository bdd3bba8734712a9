"""From a file to a networkx graph: one small reader a format, each giving the links as they are listed."""
