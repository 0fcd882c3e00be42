"""The daemon: sessions, turns, the tool pipeline and the socket that clients reach them through."""
