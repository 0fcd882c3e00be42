"""/context: what fills the model's window."""
