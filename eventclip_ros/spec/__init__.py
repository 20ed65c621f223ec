"""Settings and model descriptions: plain data."""
