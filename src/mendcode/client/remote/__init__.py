"""A client of another machine's daemon. None of this is imported until a command or a terminal attaches to one."""
