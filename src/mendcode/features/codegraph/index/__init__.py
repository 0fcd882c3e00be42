"""The process that keeps a project's graph current and answers questions about it."""
