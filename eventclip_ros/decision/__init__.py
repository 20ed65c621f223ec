"""From scores to a stable label and a state."""
