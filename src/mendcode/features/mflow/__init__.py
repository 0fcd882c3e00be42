"""Mflow: expiring leases on files, among the sessions of a named room."""
