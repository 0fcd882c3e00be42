"""Compacting on request, and finding again what was packed away. The engine does the packing."""
