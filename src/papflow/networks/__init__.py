"""Backbones, fine-tuning and export. The only package that imports Keras."""
