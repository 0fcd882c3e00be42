"""Keeping memories, and the user's commands for them. It stays on when the model's memory is off."""
