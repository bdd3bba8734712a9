from tipwatch.core.series.timeline import lay_out  # noqa: F401
from tipwatch.core.series.values import as_series  # noqa: F401
