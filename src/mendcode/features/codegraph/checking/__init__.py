"""The process that answers questions about one file's text, without an index."""
