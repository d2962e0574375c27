"""What a reader sees of the screened cases."""
