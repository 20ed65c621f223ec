"""POKER's descriptions of motion, from a vision-language model."""
