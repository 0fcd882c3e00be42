"""The user's extensions and views in a terminal. Nothing here is imported until a folder of them exists."""
