"""The drivers' packets, and a codec for each encoding."""
