"""Reaching tools that are not in the request's list."""
