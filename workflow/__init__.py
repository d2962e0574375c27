"""Helpers that turn params.yaml into keys and targets. They run inside Snakemake."""
