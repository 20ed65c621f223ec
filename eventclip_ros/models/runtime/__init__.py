"""Devices and precisions, and the faster layers for each."""
