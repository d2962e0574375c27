"""Which steps a study has: one module for each file in rules/."""
