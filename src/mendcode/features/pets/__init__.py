"""A pet beside the prompt, whose pose follows the session."""
