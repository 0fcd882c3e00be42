"""Tells the model where it is, once, so that its first steps are not spent looking around."""
