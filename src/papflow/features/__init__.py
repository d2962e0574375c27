"""From an image to a vector."""
