"""The open-vocabulary detector."""
