"""Running commands, in the foreground or as background jobs."""
