"""The scripted model server, and a way to run the real product against it."""
