"""Our own agent loop, on the model APIs."""
