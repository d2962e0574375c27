"""Typed settings, step inputs and errors. The Snakefile imports these: no NumPy here."""
