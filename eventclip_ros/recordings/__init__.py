"""Bags and files, read as streams of events."""
