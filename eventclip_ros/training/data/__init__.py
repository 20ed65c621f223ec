"""From recordings to what a method learns from."""
