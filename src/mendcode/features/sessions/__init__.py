"""The slash commands that open, branch, copy and move sessions."""
