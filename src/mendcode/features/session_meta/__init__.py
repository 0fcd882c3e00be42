"""Housekeeping: titles, pins, settling, a linked pull request and a summary."""
