"""Paths, files, locks, sockets, child processes and HTTP: everything that differs by OS."""
