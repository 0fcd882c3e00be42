"""Pausing a turn at a usage limit, and continuing it at the reset."""
