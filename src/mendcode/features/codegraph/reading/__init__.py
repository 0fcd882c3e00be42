"""From one file's text to its facts. Nothing here looks at another file."""
