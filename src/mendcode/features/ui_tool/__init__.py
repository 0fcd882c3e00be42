"""`customize_ui`, by which the agent changes the screen's settings."""
