"""Outline cells and nuclei, and measure them."""
