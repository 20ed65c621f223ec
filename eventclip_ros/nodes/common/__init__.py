"""What the three nodes share."""
