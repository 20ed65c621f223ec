"""Trains the shipped reconstruction: `python -m eventclip_ros.training.reconstruction FILE`."""
