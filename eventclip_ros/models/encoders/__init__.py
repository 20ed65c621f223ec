"""From windows and pictures to features."""
