"""The Commit tab."""
