"""A tool with which the model drops old results that it is done with."""
