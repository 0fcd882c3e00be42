"""A tool that sees and operates the desktop."""
