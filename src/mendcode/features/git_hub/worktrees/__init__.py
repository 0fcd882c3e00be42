"""The Worktrees tab and /warp."""
