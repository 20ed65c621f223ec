"""Commands that talk to running nodes, or stand in for a camera."""
