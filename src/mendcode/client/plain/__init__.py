"""The plain mode: lines are only ever added, for screen readers and dumb terminals."""
