"""From features to calibrated probabilities."""
