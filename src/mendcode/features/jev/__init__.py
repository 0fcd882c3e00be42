"""Choosing the reasoning effort when the user has not."""
