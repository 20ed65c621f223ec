"""Labelled folders, published sets, taught examples and annotations."""
