"""Asking the user a question."""
