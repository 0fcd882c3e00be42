"""Skills: instructions for one kind of task, which the model reads when it has such a task."""
