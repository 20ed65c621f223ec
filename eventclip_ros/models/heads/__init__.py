"""From features to confidences."""
