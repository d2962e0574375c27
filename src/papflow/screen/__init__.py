"""Find the cells in fields and slides, rank them, and lay them out for a reader."""
