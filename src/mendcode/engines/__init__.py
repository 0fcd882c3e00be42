"""What runs a turn. Each engine is a feature with its own manifest."""
