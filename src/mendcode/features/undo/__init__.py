"""Taking back turns: their changes to files, their conversation, or both."""
