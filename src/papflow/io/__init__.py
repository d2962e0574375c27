"""Files: the one reader of images, tables, stores of rows, and guarded writes."""
