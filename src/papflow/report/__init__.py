"""The report's plots and page."""
