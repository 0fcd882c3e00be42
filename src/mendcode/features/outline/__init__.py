"""What matters in a conversation, at a bounded size, for the features that retell it."""
