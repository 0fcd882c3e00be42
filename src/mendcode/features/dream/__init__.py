"""Proposing memories from what the user said in recent sessions."""
