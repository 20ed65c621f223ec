"""A conventional camera's pictures."""
