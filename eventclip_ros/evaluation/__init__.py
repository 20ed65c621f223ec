"""How well a model does on labelled recordings, and the report of it."""
