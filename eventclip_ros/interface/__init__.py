"""The Python interface, over the same stages as the nodes."""
