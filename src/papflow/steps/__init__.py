"""One small script for each rule."""
