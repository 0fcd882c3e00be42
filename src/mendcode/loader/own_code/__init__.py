"""The user's extensions and views. Nothing here is imported until a folder of them exists."""
