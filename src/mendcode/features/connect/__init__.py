"""Finding, connecting and choosing models."""
