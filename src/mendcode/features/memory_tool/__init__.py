"""Giving the model its memories, and the tool that changes them."""
