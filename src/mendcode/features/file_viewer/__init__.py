"""A file, read-only, beside the conversation."""
