"""The terminal's pages: the project's runs, and one run."""
