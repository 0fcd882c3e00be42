"""The `lsp` tool: what a language server knows about the code."""
