"""A coding agent for the terminal. `mendcode.api` is the public API; the other packages are internal."""

__version__ = "0.1.0"
