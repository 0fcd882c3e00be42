"""Completion contracts: work counts as done once its checks pass and a fresh read-only session agrees."""
