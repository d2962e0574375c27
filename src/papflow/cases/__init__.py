"""Learn from the diagnoses of cases which of their cells are abnormal."""
