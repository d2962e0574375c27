"""Find, audit and split a study's images."""
