"""Lends the graph, memory and thread tools, and child agents, to outside engines."""
