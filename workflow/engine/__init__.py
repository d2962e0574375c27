"""Keys, targets and commands for the rules. It knows nothing of cytology."""
