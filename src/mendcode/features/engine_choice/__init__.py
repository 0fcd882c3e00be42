"""Choosing the engine that runs the turns, and the settings that all outside engines share."""
