"""Model folders, and predictions from them."""
