"""The Git page: review changes, commit them and manage worktrees."""
