"""Built-in features, one folder each. They use only the public API, as an extension would."""
