"""A to-do list that the model keeps."""
