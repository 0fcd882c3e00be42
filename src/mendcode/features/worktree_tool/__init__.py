"""The agent works in a git worktree of its own, with approval."""
