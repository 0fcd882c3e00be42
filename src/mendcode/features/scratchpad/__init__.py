"""One private note for each project, shown in the dock and never sent to a model."""
