"""`mendcode acp`: an Agent Client Protocol agent on standard input and output, as a client of the daemon."""
