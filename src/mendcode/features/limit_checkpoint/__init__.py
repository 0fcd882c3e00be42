"""A summary of the work, saved shortly before a usage limit."""
