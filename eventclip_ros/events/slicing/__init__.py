"""From a stream of events to windows: by tick, by count or by time."""
