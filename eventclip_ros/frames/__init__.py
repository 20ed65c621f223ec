"""From a window's events to the planes that a model sees, and pictures for people."""
