"""Caps on what a session and its children may spend."""
