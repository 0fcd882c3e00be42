"""Asking for the hour-long prompt cache in a session that keeps outwaiting the usual one."""
