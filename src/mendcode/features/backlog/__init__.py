"""The user's own list of pending items for a project. The model may read it, and has no tool to change it."""
