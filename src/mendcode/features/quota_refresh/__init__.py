"""Keeping the limit windows fresh while a terminal is open."""
