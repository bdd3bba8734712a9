from tipwatch.ews.detrending.detrender import METHODS  # noqa: F401
