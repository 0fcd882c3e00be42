"""Fetching a web page or a PDF as text, or a repository's files."""
