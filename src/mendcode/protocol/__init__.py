"""What clients and the daemon say to each other. No I/O."""
