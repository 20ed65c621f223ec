"""Each way to train, as `spec/methods.py` registers it."""
