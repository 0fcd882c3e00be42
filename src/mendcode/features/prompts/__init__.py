"""Getting earlier input back: the history and the stash."""
