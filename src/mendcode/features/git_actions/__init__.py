"""Push, and open a pull request, with the user's own git and gh."""
