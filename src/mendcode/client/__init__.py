"""Talking to a daemon. Kept light: with a daemon running, these imports are most of a command's time."""
