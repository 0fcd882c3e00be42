"""The setting that names the user's areas, and the page that edits it."""
