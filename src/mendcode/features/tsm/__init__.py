"""Opening a worktree's session in a new tmux, kitty or WezTerm window."""
