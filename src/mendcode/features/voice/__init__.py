"""Dictation: the terminal records, and the daemon has the recording transcribed."""
