"""A new session for one goal, which starts from a digest of this one."""
