"""One prompt for several models, each in a worktree, and a comparison of their work."""
