"""The tool by which the model manages packages."""
