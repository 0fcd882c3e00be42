"""Short titles for sessions that began with a long message."""
