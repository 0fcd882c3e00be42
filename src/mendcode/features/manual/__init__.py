"""The manual, for the command line, the terminal and the model."""
