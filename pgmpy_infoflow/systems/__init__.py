"""Things that answer queries: networks, observations and time series."""
