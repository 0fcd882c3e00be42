"""Script workflows: a JavaScript program starts agents, and a journal lets it go on after any stop."""
