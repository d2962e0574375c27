"""Read, resize, augment and measure images."""
