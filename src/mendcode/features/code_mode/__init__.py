"""The `code` tool: a short program that calls other tools, of which the model sees only what it returns."""
