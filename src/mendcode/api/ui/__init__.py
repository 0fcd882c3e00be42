"""What views and pages draw with: rows of styled text, Markdown and diffs. Nothing here knows about Textual."""
