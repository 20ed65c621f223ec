"""A reader for each camera file format."""
