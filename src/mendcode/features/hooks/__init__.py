"""The user's own commands at a session's events, declared and answered as for Claude Code."""
