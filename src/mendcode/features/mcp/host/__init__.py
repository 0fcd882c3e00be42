"""The process that holds the MCP SDK.

Importing that takes over a second and 60 MB, so the daemon never does. One host serves every server, and ends after
the last. It starts nothing and stores nothing: the daemon owns the servers' processes and the logins.
"""
