"""The one reader, for cells, fields and slides alike."""
