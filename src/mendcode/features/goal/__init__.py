"""A goal: one standing objective, for which the daemon keeps starting turns in its session."""
