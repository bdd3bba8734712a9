"""From a table to a time series: which column is the time, which the value, and which rows belong together."""
