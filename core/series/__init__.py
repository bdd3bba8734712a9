"""The one place that knows time: its names, its direction, even steps, gaps, and many series at once."""
