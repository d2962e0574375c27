"""Model folders, and the classifiers that they hold."""
