"""The footer's count of the minutes left on the provider's prompt cache."""
