"""The encoder and the scorer of action models."""
