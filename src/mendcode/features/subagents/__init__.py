"""The task tool: child sessions that work for the agent."""
