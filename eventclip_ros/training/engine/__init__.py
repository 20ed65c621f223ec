"""What all methods share: the loop, checkpoints, holdouts and validation."""
