from tipwatch.core.series.clock import Clock, time_index  # noqa: F401
from tipwatch.core.series.direction import counts_backward  # noqa: F401
