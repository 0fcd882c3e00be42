"""pi, driven over its RPC mode, with an extension that asks before each call."""
