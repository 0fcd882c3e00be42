"""Compacting a large idle session just before its prompt cache lapses."""
