"""A first run that needs no key."""
