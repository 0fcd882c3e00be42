"""The four wire formats. Each module has `encode` and `Decoder`, and does no I/O; `stream` does it for all."""
