"""Boxes over time: which is which, and where each is now. Nothing here needs torch."""
