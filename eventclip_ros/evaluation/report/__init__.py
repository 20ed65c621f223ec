"""An evaluation for people: a page, its plots, and a sheet."""
