"""The commands that say what the agent may do, and what is kept from it."""
