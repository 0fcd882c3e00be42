"""Loops: a stored objective that the daemon runs again and again, each time in a fresh child session."""
