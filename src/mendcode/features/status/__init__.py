"""The pages that explain the terminal and report on the set-up."""
