"""How the model words its answers."""
