"""One loop, and a recipe for each method."""
