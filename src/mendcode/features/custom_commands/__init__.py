"""The user's and the project's own slash commands."""
