"""Which files of a folder hold instructions."""

# In the order in which they are given: the folder below, and the names there of which the first that exists is taken.
PLACES = (("", ("AGENTS.md", "CLAUDE.md")), (".claude", ("CLAUDE.md",)), ("", ("CLAUDE.local.md",)))
