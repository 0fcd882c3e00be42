"""Advice for sessions that share a checkout: which files in a result are another session's work."""
