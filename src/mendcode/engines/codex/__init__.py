"""Codex, driven over its app-server protocol."""
