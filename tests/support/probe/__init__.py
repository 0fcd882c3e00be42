"""A feature that uses the whole public API. PROBE in the client's environment says how it behaves."""
