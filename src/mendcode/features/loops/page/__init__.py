"""The terminal's pages: the project's loops, and one loop."""
