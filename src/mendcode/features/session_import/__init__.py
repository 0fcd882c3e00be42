"""The histories of Claude Code, Codex and pi, as sessions."""
