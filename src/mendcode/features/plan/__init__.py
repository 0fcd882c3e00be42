"""Approving a plan, which ends plan mode."""
