"""Going on with another model when the chosen one cannot answer."""
